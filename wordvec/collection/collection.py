"""A vectors folder: the current rows, the model that made them, and what changed when."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from wordvec.models.settings import Unit
from wordvec.storage.files import stored
from wordvec.storage.manifest import Manifest, Record
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.names import Key, Name
from wordvec.storage.paths import filesystem_of, in_filesystem, locate

if TYPE_CHECKING:
    import pyarrow.dataset as ds

_REMEMBERED_GENERATIONS = 30


class Space(Record):
    """All that decides a document's rows. If it changes, everything is embedded again."""

    model_id: Key
    dim: int
    dtype: str
    unit: Unit
    chunk_tokens: int | None
    text_columns: tuple[str, ...]
    keep: tuple[str, ...]
    headings: bool = Field(False, exclude_if=lambda headings: not headings)
    """Written only if true, so that the work of releases without it keeps its name."""

    @property
    def row_key(self) -> list[str]:
        return ["id"] if self.unit == "document" else ["id", "part"]


class Part(Record):
    """One file of rows. A file of the same name under `terms` has each row's words."""

    name: Name
    rows: int


class Counts(Record):
    """input_rows = embedded + unchanged + repeats + superseded + marked_deleted + rejected"""

    input_rows: int
    embedded: int
    unchanged: int
    repeats: int
    superseded: int
    marked_deleted: int
    rejected: int
    documents: int
    rows: int
    upserts: int
    deletes: int
    added: int = 0
    changed: int = 0
    deleted: int = 0
    """Documents, against the generation before. Releases before 0.3 did not count these three."""
    hashed_ids: int | None = None
    """The documents whose id is a hash of their text. Releases before 0.3 did not count them."""


class Generation(Record):
    number: int
    cursor: str
    changes: Name
    reload: bool
    """Whether its space or a column's type is new, so that an index must load it whole."""


class CollectionManifest(Manifest):
    NOUN = "vectors"
    VERSION = 2

    generation: int = 0
    model: Name
    model_source: str
    """Where the model came from: a folder or an exact registered version."""
    space: Space
    vectors: Name
    terms: Name
    segments: Name | None = None
    """The parts as a search reads them. Releases before 0.3 wrote none."""
    has_sketches: bool = False
    """Whether each segment has an approximate index beside it."""
    parts: tuple[Part, ...]
    index: Name
    """A row for each document, in the order of the parts' rows: `id`, `digest`, `rows`."""
    changes: Name
    rejected: Name
    counts: Counts
    keeps_hashes: bool = False
    """Whether rows without an id column stay named by their text, even if they have an `_id`."""
    history: tuple[Generation, ...] = ()
    retained: tuple[Name, ...] = ()
    """The generation before, kept so that a reader that is under way can finish."""
    fallback: "CollectionManifest | None" = None
    """The last generation of the previous model, for a rollback."""

    def own_paths(self) -> tuple[str, ...]:
        return tuple(
            filter(None, (self.model, self.vectors, self.terms, self.segments, self.index))
        )

    def paths(self) -> set[str]:
        return {
            *self.own_paths(),
            self.rejected,
            *self.retained,
            *(g.changes for g in self.history),
            *((*self.fallback.own_paths(), self.fallback.rejected) if self.fallback else ()),
        }

    def succeeding(
        self, previous: "CollectionManifest | None", cursor: str, *, reload: bool
    ) -> "CollectionManifest":
        """These rows as the generation after `previous`."""
        number = previous.generation + 1 if previous else 1
        history = (
            *(previous.history if previous else ()),
            Generation(number=number, cursor=cursor, changes=self.changes, reload=reload),
        )
        fallback = previous.fallback if previous else None
        if previous and previous.space.model_id != self.space.model_id:
            fallback = previous.model_copy(update={"history": (), "retained": (), "fallback": None})
        changes = {
            "generation": number,
            "history": history[-_REMEMBERED_GENERATIONS:],
            "retained": previous.own_paths() if previous else (),
            "fallback": fallback,
        }
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Collection:
    folder: Path
    manifest: CollectionManifest

    @classmethod
    def open(cls, path: str | Path) -> "Collection":
        folder = locate(path)
        return cls(folder, CollectionManifest.read(folder))

    @property
    def model(self) -> ModelFolder:
        return ModelFolder.open(self.folder / self.manifest.model)

    @property
    def index_path(self) -> Path:
        return self.folder / self.manifest.index

    def vectors_path(self, part: Part) -> Path:
        return self.folder / self.manifest.vectors / part.name

    def terms_path(self, part: Part) -> Path:
        return self.folder / self.manifest.terms / part.name

    def segment_path(self, part: Part) -> Path | None:
        if self.manifest.segments is None:
            return None
        return (self.folder / self.manifest.segments / part.name).with_suffix(".arrow")

    def sketch_path(self, part: Part) -> Path | None:
        segment = self.segment_path(part)
        return segment.with_suffix(".bin") if segment and self.manifest.has_sketches else None

    def is_whole(self) -> bool:
        """Whether the files of all its rows are there."""
        kinds = (self.vectors_path, self.terms_path, self.segment_path, self.sketch_path)
        paths = (path_of(part) for part in self.manifest.parts for path_of in kinds)
        return all(path.exists() for path in paths if path)

    def dataset(self) -> "ds.Dataset":
        import pyarrow.dataset as ds

        names = [in_filesystem(self.vectors_path(part)) for part in self.manifest.parts]
        with stored(self.folder / self.manifest.vectors):
            checked = ds.ParquetFileFormat(page_checksum_verification=True)
            return ds.dataset(names, format=checked, filesystem=filesystem_of(self.folder))

    @property
    def fallback(self) -> "Collection | None":
        manifest = self.manifest.fallback
        return Collection(self.folder, manifest) if manifest else None
