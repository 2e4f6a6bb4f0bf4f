"""One task of `embed`: read some input, note every document, and embed the new and changed ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from wordvec.errors import UserError
from wordvec.retrieval import marks
from wordvec.retrieval.collection import Part, Space
from wordvec.retrieval.embedder import Embedder
from wordvec.retrieval.models import open_embedder
from wordvec.retrieval.parts import PART_BYTES, PartFiles
from wordvec.retrieval.rows import Batch, Rows, common_schema, make_rows
from wordvec.retrieval.units import Units
from wordvec.storage.files import key_of, stored, write_text
from wordvec.storage.manifest import Record
from wordvec.storage.paths import mapped
from wordvec.storage.tables import write_table
from wordvec.text.documents import Documents, Reject, read_documents
from wordvec.text.rejects import rejects_table
from wordvec.text.settings import ReadSettings
from wordvec.text.sources import Piece
from wordvec.training.model_folder import ModelFolder
from wordvec.training.order import ahead
from wordvec.training.settings import Device

UNCHANGED, DELETED, REJECTED = -1, -2, 0
"""In the `rows` column of a scan; any other value is the number of rows that were embedded."""

SCAN = pa.schema(
    {
        "id": pa.large_string(),
        "digest": pa.uint64(),
        "rows": pa.int64(),
        "own_id": pa.bool_(),
        "version": marks.VERSION_TYPE,
    }
)


@lru_cache(maxsize=1)
def _embedder(folder: Path, device: Device) -> Embedder:
    """A worker process loads the model once. The folder is named by the model's id."""
    return open_embedder(ModelFolder.open(folder), device)


@dataclass(frozen=True)
class ScanJob:
    """What all tasks of one `embed` share."""

    work: Path
    model: Path
    space: Space
    reading: ReadSettings
    version_column: str | None
    deleted_column: str | None
    extra_columns: list[str]
    known_digests: Path
    """Those of the collection's documents, sorted, as raw uint64, and then 2**64 - 1."""
    device: Device = "cpu"


class Receipt(Record):
    """Written last, so a task that has one is finished."""

    parts: tuple[Part, ...]
    rejected_rows: int
    range_lines: int


class _Ledger:
    """Every row that a task has read, and what became of it."""

    def __init__(self, job: ScanJob) -> None:
        self._job = job
        self._known = np.frombuffer(mapped(job.known_digests), np.uint64)
        self.columns: dict[str, list[Any]] = {name: [] for name in SCAN.names}
        self.places: list[tuple[Path, int]] = []
        self.rejects: list[tuple[Path, Reject]] = []
        self.range_lines = 0

    def enter(self, documents: Documents, path: Path) -> Iterator[tuple[int, int]]:
        """Yields each document that must be embedded: its row here and its index in `documents`."""
        self.range_lines += documents.range_lines
        for reject in documents.rejects:  # an empty row may still be a deletion or a last version
            row = (
                self._add(path, reject.line, reject.id, 0, True, reject.extra)
                if reject.id
                else None
            )
            if row is None or self.columns["rows"][row] != DELETED:
                self.rejects.append((path, reject))
        hashes = [xxhash.xxh3_128_hexdigest(text.encode()) for text in documents.texts]
        ids = hashes if documents.ids is None else documents.ids
        kept = (documents.extra[name] for name in self._job.space.keep)
        contents = map(repr, zip(ids, hashes, *kept, strict=True))
        digests = np.array([xxhash.xxh3_64_intdigest(c.encode()) for c in contents], np.uint64)
        known = (self._known[np.searchsorted(self._known, digests)] == digests).tolist()
        marked = [name for name in (self._job.version_column, self._job.deleted_column) if name]
        for index, (id_, line, digest) in enumerate(
            zip(ids, documents.lines, digests.tolist(), strict=True)
        ):
            if id_ is None:
                self.rejects.append((path, Reject(line, "no id")))
                continue
            values = {name: documents.extra[name][index] for name in marked} if marked else None
            row = self._add(path, line, id_, digest, documents.ids is not None, values)
            if self.columns["rows"][row] == DELETED:
                continue
            if known[index]:
                self.columns["rows"][row] = UNCHANGED
            else:
                yield row, index

    def _add(
        self,
        path: Path,
        line: int,
        id_: str,
        digest: int,
        own_id: bool,
        values: Mapping[str, Any] | None,
    ) -> int:
        job, columns, deleted, version = self._job, self.columns, False, None
        try:
            if values and job.deleted_column:
                deleted = marks.is_deleted(values[job.deleted_column])
            if values and job.version_column:
                version = marks.version_of(values[job.version_column])
        except ValueError as error:  # to drop the row would be to guess which version is the last
            raise UserError(f"{path}, the row with id '{id_}': {error}.") from None
        columns["id"].append(id_)
        columns["digest"].append(digest)
        columns["rows"].append(DELETED if deleted else REJECTED)
        columns["own_id"].append(own_id)
        columns["version"].append(version)
        self.places.append((path, line))
        return len(self.places) - 1

    def embedded(self, rows: list[int], counts: np.ndarray) -> None:
        for row, count in zip(rows, counts.tolist(), strict=True):
            self.columns["rows"][row] = count
            if not count:
                path, line = self.places[row]
                self.rejects.append(
                    (path, Reject(line, "no word that the model knows", self.columns["id"][row]))
                )


@dataclass(frozen=True)
class ScanTask:
    job: ScanJob
    pieces: tuple[Piece, ...]

    def path(self, label: str, suffix: str = "parquet") -> Path:
        return self.job.work / f"{label}-{key_of(self.pieces)}.{suffix}"

    def part_files(self, name: str) -> PartFiles:
        return PartFiles(self.job.work / name, self.job.work / name.replace("part", "terms"))

    def receipt(self) -> Receipt | None:
        if not self.path("task", "json").exists():
            return None
        with stored(self.path("task", "json")) as path:
            return Receipt.model_validate_json(path.read_bytes())

    def __call__(self) -> None:
        ledger, parts = _Ledger(self.job), []
        waiting: list[Rows] = []
        for rows in self._embed(ledger):
            waiting.append(rows)
            if sum(r.vectors.nbytes for r in waiting) > PART_BYTES:
                parts.append(self._write_part(waiting, len(parts)))
                waiting = []
        if waiting:
            parts.append(self._write_part(waiting, len(parts)))
        write_table(self.path("scan"), pa.table(ledger.columns, SCAN))
        write_table(
            self.path("rejected"),
            rejects_table(sorted(ledger.rejects, key=lambda r: (str(r[0]), r[1].line))),
        )
        receipt = Receipt(
            parts=tuple(parts), rejected_rows=len(ledger.rejects), range_lines=ledger.range_lines
        )
        write_text(self.path("task", "json"), receipt.model_dump_json())

    def _embed(self, ledger: _Ledger) -> Iterator[Rows]:
        job, space = self.job, self.job.space
        embedder = _embedder(job.model, job.device)

        def cut(work: tuple[list[int], Batch]) -> tuple[list[int], Batch, Units]:
            rows, batch = work
            return (
                rows,
                batch,
                Units.cut(
                    batch.texts,
                    embedder.tokenizer,
                    space.unit,
                    chunk_tokens=space.chunk_tokens or 1,
                    sentences=embedder.reads_sentences,
                ),
            )

        characters = embedder.batch_characters // (16 if space.unit == "token" else 1)
        for rows, batch, units in ahead(cut, self._batches(ledger, characters)):
            result = make_rows(batch, units, embedder.embed(units), space)
            ledger.embedded(rows, result.counts)
            yield result

    def _batches(self, ledger: _Ledger, characters: int) -> Iterator[tuple[list[int], Batch]]:
        """The documents to embed, with their rows in the ledger. A batch may span files."""
        keep, ids = self.job.space.keep, ledger.columns["id"]
        rows: list[int] = []
        batch, size = Batch([], [], {name: [] for name in keep}), 0
        for piece in self.pieces:
            for documents in read_documents(piece, self.job.reading, self.job.extra_columns):
                for row, index in ledger.enter(documents, piece.source.path):
                    rows.append(row)
                    batch.ids.append(ids[row])
                    batch.texts.append(documents.texts[index])
                    for name in keep:
                        batch.kept[name].append(documents.extra[name][index])
                    size += len(documents.texts[index])
                    if size >= characters:
                        yield rows, batch
                        rows, batch, size = [], Batch([], [], {name: [] for name in keep}), 0
        if rows:
            yield rows, batch

    def _write_part(self, waiting: list[Rows], number: int) -> Part:
        schema = common_schema([rows.vectors.schema for rows in waiting])
        vectors = pa.concat_tables(rows.vectors.cast(schema) for rows in waiting)
        part = Part(name=f"part-{key_of(self.pieces, number)}.parquet", rows=len(vectors))
        self.part_files(part.name).write(vectors, pa.concat_tables(rows.terms for rows in waiting))
        return part
