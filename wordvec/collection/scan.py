"""One task of `embed`: read some input, note every document, and embed the new and changed ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.collection.collection import Part, Space
from wordvec.collection.kept import common_schema, with_schema
from wordvec.collection.parts import PART_BYTES, PartFiles
from wordvec.collection.row_states import SCAN, RowRules, RowStates
from wordvec.collection.rows import DocumentBatch, Rows, make_rows
from wordvec.collection.segment import Segment
from wordvec.corpus.ahead import ahead
from wordvec.models.embedder import Embedder, Role
from wordvec.models.opening import open_embedder
from wordvec.models.units import Units
from wordvec.reading.documents import read_documents
from wordvec.reading.rejects import ReadingReceipt
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.paths import mapped
from wordvec.storage.tables import table_writer
from wordvec.storage.tasks import ResumableTask, TaskFiles
from wordvec.training.settings import Device

_MOST_UNSETTLED = 100_000
_GPU_THREADS = 3  # while the GPU has one thread's batch, the others finish theirs
_NARROW_DIM = 128


@lru_cache(maxsize=1)
def _embedder(folder: Path, device: Device) -> Embedder:
    """A worker process loads the model once. The folder is named by the model's id."""
    return open_embedder(ModelFolder.open(folder), device)


@lru_cache(maxsize=1)
def _known(path: Path) -> np.ndarray:
    return np.frombuffer(mapped(path), np.uint64)


@dataclass(frozen=True)
class ScanJob:
    """What all tasks of one `embed` share."""

    work: Path
    model: Path
    space: Space
    reading: ReadSettings
    rules: RowRules
    extra_columns: list[str]
    known_digests: Path
    """Those of the documents whose rows are stored, sorted, as raw uint64, and then 2**64 - 1."""
    device: Device = "cpu"


class ScanReceipt(ReadingReceipt):
    parts: tuple[Part, ...]

    def stored_parts(self, files: TaskFiles) -> list[tuple[Part, PartFiles]]:
        return [(part, _part_files(files, part)) for part in self.parts]

    def paths(self, files: TaskFiles) -> list[Path]:
        parts = [path for part in self.parts for path in _part_files(files, part) if path]
        return [*super().paths(files), files.path("scan"), *parts]


def _part_files(files: TaskFiles, part: Part) -> PartFiles:
    vectors = files.folder / part.name
    terms = files.folder / part.name.replace("part", "terms")
    return PartFiles(vectors, terms, vectors.with_suffix(".arrow"))


class _Batch(NamedTuple):
    """Documents to embed, with their rows. After them, all rows before `stop` are settled."""

    rows: list[int]
    documents: DocumentBatch
    stop: int


@dataclass(frozen=True)
class ScanTask(ResumableTask[ScanReceipt]):
    job: ScanJob
    pieces: tuple[Piece, ...]

    @cached_property
    def files(self) -> TaskFiles:
        job = self.job
        return TaskFiles(job.work, key_of(self.pieces, job.reading.defining(), job.rules))

    def work(self) -> ScanReceipt:
        states = RowStates(_known(self.job.known_digests), self.job.rules)
        parts: list[Part] = []
        waiting: list[Rows] = []
        with table_writer(self.files.path("scan"), SCAN) as scan:
            for rows in self._embed(states, scan.write_table):
                waiting.append(rows)
                if sum(r.vectors.nbytes for r in waiting) > PART_BYTES:
                    parts.append(self._write_part(waiting, len(parts)))
                    waiting = []
        if waiting:
            parts.append(self._write_part(waiting, len(parts)))
        return ScanReceipt(parts=tuple(parts), **states.rejects.write(self.files))

    def _embed(self, states: RowStates, note: Callable[[pa.Table], None]) -> Iterator[Rows]:
        job, space = self.job, self.job.space
        embedder = _embedder(job.model, job.device)
        cut = partial(
            Units.cut,
            tokenizer=embedder.tokenizer,
            unit=space.unit,
            chunk_tokens=space.chunk_tokens or 1,
            headings=space.headings,
            sentences=embedder.reads_sentences,
        )
        characters = embedder.batch_characters // (16 if space.unit == "token" else 1)
        characters //= max(1, space.dim // _NARROW_DIM)  # a batch's vectors should fit a part
        role: Role = "token" if space.unit == "token" else "document"

        def embed(item: tuple[_Batch, Units]) -> tuple[_Batch, Rows | None]:
            batch, units = item
            if not batch.rows:
                return batch, None
            terms = embedder.terms_of(units)
            vectors = embedder.embed(units, terms, role)
            return batch, make_rows(batch.documents, units, terms, vectors, space)

        ready = ahead(lambda b: (b, cut(b.documents.texts)), self._batches(states, characters))
        done = ahead(embed, ready, _GPU_THREADS) if job.device == "cuda" else map(embed, ready)
        for batch, result in done:
            if result:
                states.embedded(batch.rows, result.counts)
                yield result
            note(states.settle(batch.stop))

    def _batches(self, states: RowStates, characters: int) -> Iterator[_Batch]:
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
                        stop = row + 1
                        yield _Batch(rows, batch, stop)
                        rows, batch, size = [], DocumentBatch.empty(keep), 0
                if len(states) - stop >= _MOST_UNSETTLED:
                    stop = len(states)
                    yield _Batch(rows, batch, stop)
                    rows, batch, size = [], DocumentBatch.empty(keep), 0
        yield _Batch(rows, batch, len(states))

    def _write_part(self, waiting: list[Rows], number: int) -> Part:
        schema = common_schema([rows.vectors.schema for rows in waiting])
        vectors = pa.concat_tables(with_schema(rows.vectors, schema) for rows in waiting)
        part = Part(name=f"part-{key_of(self.files.key, number)}.parquet", rows=len(vectors))
        terms = pa.concat_tables(rows.terms for rows in waiting)
        kind = _embedder(self.job.model, self.job.device).model.manifest.terms
        _part_files(self.files, part).write(vectors, terms, Segment.of_part(vectors, terms, kind))
        return part
