"""The public functions."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wordvec.collection.changes import Changes, changes_of
from wordvec.collection.collection import Collection, CollectionManifest
from wordvec.models.opening import open_embedder
from wordvec.storage.manifest import format_of
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.paths import locate
from wordvec.training.settings import Device

if TYPE_CHECKING:
    import pyarrow.dataset as ds

    from wordvec.models.cbow_model import CbowModel
    from wordvec.models.elmo_model import ElmoModel
    from wordvec.registry.store import Store


class FoundModel(NamedTuple):
    model: ModelFolder
    source: str
    """A folder or an exact registered version; never an alias."""
    store: "Store | None" = None
    """Where it was looked up, if it was."""


def find_model(name: str | Path, workdir: Path | None = None) -> FoundModel:
    """Open a MODEL: a model folder, a vectors folder, or `models:/NAME@ALIAS`."""
    if str(name).startswith("models:/"):
        from wordvec.registry.versions import fetch

        return FoundModel(*fetch(str(name), workdir))
    folder = locate(name)
    if format_of(folder) == CollectionManifest.format():
        collection = Collection.open(folder)
        return FoundModel(collection.model, collection.manifest.model_source)
    return FoundModel(ModelFolder.open(folder), str(folder))


def load(model: str | Path, *, device: Device = "auto") -> "CbowModel | ElmoModel":
    """Any MODEL. For a vectors folder, the exact model that made it."""
    return open_embedder(find_model(model).model, device)


def read_vectors(vectors: str | Path) -> "ds.Dataset":
    """The current rows of a vectors folder."""
    return Collection.open(vectors).dataset()


def read_changes(vectors: str | Path, since: str | None = None) -> Changes:
    """What brings an index up to date, given the `cursor` of the changes that it applied last."""
    return changes_of(Collection.open(vectors), since)
