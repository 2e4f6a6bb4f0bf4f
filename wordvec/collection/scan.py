"""One task of `embed`: read some input, note every document, and embed the new and changed ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from wordvec.collection.collection import Part, Space
from wordvec.collection.parts import PART_BYTES, PartFiles
from wordvec.collection.row_states import SCAN, RowStates
from wordvec.collection.rows import DocumentBatch, Rows, common_schema, make_rows
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.models.units import Units
from wordvec.reading.documents import read_documents
from wordvec.reading.rejects import rejects_table
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.storage.files import key_of, write_text
from wordvec.storage.manifest import Record
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.tables import table_writer, write_table
from wordvec.training.order import ahead
from wordvec.training.settings import Device

_MOST_UNSETTLED = 100_000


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


class _Work(NamedTuple):
    """Documents to embed, with their rows. After them, all rows before `stop` are settled."""

    rows: list[int]
    batch: DocumentBatch
    stop: int


@dataclass(frozen=True)
class ScanTask:
    job: ScanJob
    pieces: tuple[Piece, ...]

    def path(self, label: str, suffix: str = "parquet") -> Path:
        return self.job.work / f"{label}-{key_of(self.pieces)}.{suffix}"

    def part_files(self, name: str) -> PartFiles:
        return PartFiles(self.job.work / name, self.job.work / name.replace("part", "terms"))

    def receipt(self) -> Receipt | None:
        return Receipt.stored_in(self.path("task", "json"))

    def __call__(self) -> None:
        job, parts = self.job, list[Part]()
        states = RowStates(
            job.known_digests, job.space.keep, job.version_column, job.deleted_column
        )
        waiting: list[Rows] = []
        with table_writer(self.path("scan"), SCAN) as scan:
            for rows in self._embed(states, scan.write_table):
                waiting.append(rows)
                if sum(r.vectors.nbytes for r in waiting) > PART_BYTES:
                    parts.append(self._write_part(waiting, len(parts)))
                    waiting = []
        if waiting:
            parts.append(self._write_part(waiting, len(parts)))
        write_table(
            self.path("rejected"),
            rejects_table(sorted(states.rejects, key=lambda r: (str(r[0]), r[1].line))),
        )
        receipt = Receipt(
            parts=tuple(parts), rejected_rows=len(states.rejects), range_lines=states.range_lines
        )
        write_text(self.path("task", "json"), receipt.model_dump_json())

    def _embed(self, states: RowStates, note: Callable[[pa.Table], None]) -> Iterator[Rows]:
        job, space = self.job, self.job.space
        embedder = _embedder(job.model, job.device)
        cut = partial(
            Units.cut,
            tokenizer=embedder.tokenizer,
            unit=space.unit,
            chunk_tokens=space.chunk_tokens or 1,
            sentences=embedder.reads_sentences,
        )
        characters = embedder.batch_characters // (16 if space.unit == "token" else 1)
        for work, units in ahead(lambda w: (w, cut(w.batch.texts)), self._work(states, characters)):
            if work.rows:
                result = make_rows(work.batch, units, embedder.embed(units), space)
                states.embedded(work.rows, result.counts)
                yield result
            note(states.settle(work.stop))

    def _work(self, states: RowStates, characters: int) -> Iterator[_Work]:
        """A batch may span files."""
        keep = self.job.space.keep
        rows: list[int] = []
        batch, size, stop = DocumentBatch.empty(keep), 0, 0
        for piece in self.pieces:
            for documents in read_documents(piece, self.job.reading, self.job.extra_columns):
                for row, index, id_ in states.enter(documents, piece.source.path):
                    rows.append(row)
                    batch.ids.append(id_)
                    batch.texts.append(documents.texts[index])
                    for name in keep:
                        batch.kept[name].append(documents.extra[name][index])
                    size += len(documents.texts[index])
                    if size >= characters:
                        yield _Work(rows, batch, stop := row + 1)
                        rows, batch, size = [], DocumentBatch.empty(keep), 0
                if len(states) - stop >= _MOST_UNSETTLED:
                    yield _Work(rows, batch, stop := len(states))
                    rows, batch, size = [], DocumentBatch.empty(keep), 0
        yield _Work(rows, batch, len(states))

    def _write_part(self, waiting: list[Rows], number: int) -> Part:
        schema = common_schema([rows.vectors.schema for rows in waiting])
        vectors = pa.concat_tables(rows.vectors.cast(schema) for rows in waiting)
        part = Part(name=f"part-{key_of(self.pieces, number)}.parquet", rows=len(vectors))
        self.part_files(part.name).write(vectors, pa.concat_tables(rows.terms for rows in waiting))
        return part
