"""The files of a part: writing them, and carrying their rows into a new generation."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec.collection.collection import Collection, Part
from wordvec.collection.kept import with_schema
from wordvec.collection.segment import Segment
from wordvec.collection.sketch import write_sketch
from wordvec.corpus.windows import offsets_of
from wordvec.storage.files import replacing, share
from wordvec.storage.tables import read_schema, read_table
from wordvec.storage.tasks import RunTasks
from wordvec.storage.token_rules import TermKind

PART_BYTES = 64 << 20
_GROUP_BYTES = _SMALL_BYTES = 8 << 20
_WRITTEN_NUMBERS = 1 << 16


class PartFiles(NamedTuple):
    vectors: Path
    terms: Path
    segment: Path | None
    """Releases before 0.3 wrote none."""
    sketch: Path | None = None

    @classmethod
    def of(cls, collection: Collection, part: Part) -> "PartFiles":
        return cls(
            collection.vectors_path(part),
            collection.terms_path(part),
            collection.segment_path(part),
            collection.sketch_path(part),
        )

    def write(self, vectors: pa.Table, terms: pa.Table, segment: Segment) -> None:
        """All but the sketch."""
        assert self.segment
        with ThreadPoolExecutor(1) as beside:  # one file is encoded while the disk takes the other
            written = beside.submit(segment.write, self.segment)
            _write_rows(self.vectors, vectors)
            _write_rows(self.terms, terms)
            written.result()

    def schema(self) -> pa.Schema:
        return read_schema(self.vectors)


def _write_rows(path: Path, table: pa.Table) -> None:
    with replacing(path) as partial:
        pq.write_table(
            table,
            partial,
            row_group_size=max(1, _GROUP_BYTES * len(table) // max(1, table.nbytes)),
            use_dictionary=False,
            compression={n: "snappy" for n in table.column_names if n != "embedding"},
            write_statistics=["id"],
            write_page_checksum=True,
            write_batch_size=_WRITTEN_NUMBERS,
            use_compliant_nested_type=False,
        )


class Selection(NamedTuple):
    files: PartFiles
    wanted: np.ndarray
    """For each row, whether it is carried over."""

    @property
    def bytes(self) -> float:
        if not len(self.wanted):
            return 0
        return self.files.vectors.stat().st_size * float(self.wanted.mean())


def select_rows(parts: Sequence[tuple[Part, PartFiles]], wanted: np.ndarray) -> list[Selection]:
    """`wanted` says of each row of the parts, end to end, whether it is carried over."""
    edges = offsets_of(np.array([part.rows for part, _ in parts], np.int64))
    return [Selection(files, wanted[edges[i] : edges[i + 1]]) for i, (_, files) in enumerate(parts)]


@dataclass(frozen=True)
class CarryTask:
    """Makes one part of a new generation from rows that are stored already."""

    sources: tuple[Selection, ...]
    target: PartFiles
    schema: pa.Schema
    kind: TermKind

    @property
    def is_link(self) -> bool:
        return self._has_one_like_source and bool(self.sources[0].wanted.all())

    @property
    def _has_one_like_source(self) -> bool:
        (files, _), *others = self.sources
        return not others and files.segment is not None and files.schema() == self.schema

    @property
    def is_light(self) -> bool:
        """Whether it is quicker to do than to hand to a worker."""
        if self._makes_a_sketch:
            return False
        return self.is_link or sum(source.bytes for source in self.sources) < _SMALL_BYTES / 4

    @property
    def _makes_a_sketch(self) -> bool:
        if self.target.sketch is None:
            return False
        return self.sources[0].files.sketch is None or not self.is_link

    def __call__(self) -> None:
        if self.is_link:
            for source, target in zip(self.sources[0].files, self.target, strict=True):
                if source and target:
                    share(source, target)
        else:
            self._rewrite()
        if self._makes_a_sketch:
            assert self.target.sketch and self.target.segment
            write_sketch(self.target.sketch, Segment.read(self.target.segment).codes)

    def _rewrite(self) -> None:
        vectors = pa.concat_tables(
            with_schema(read_table(f.vectors).filter(rows), self.schema) for f, rows in self.sources
        )
        terms = pa.concat_tables(read_table(f.terms).filter(rows) for f, rows in self.sources)
        files, wanted = self.sources[0]
        if files.segment and self._has_one_like_source and 2 * wanted.sum() > len(wanted):
            segment = Segment.read(files.segment).only(wanted)
        else:
            segment = Segment.of_part(vectors, terms, self.kind)
        self.target.write(vectors, terms, segment)


def _pack(selections: Sequence[Selection]) -> Iterator[tuple[Selection, ...]]:
    """Join small neighbours, so that nightly changes do not pile up as tiny files."""
    group: list[Selection] = []
    size = 0.0
    for selection in selections:
        if not selection.wanted.any():
            continue
        if group and max(size, selection.bytes) > _SMALL_BYTES:
            yield tuple(group)
            group, size = [], 0
        group.append(selection)
        size += selection.bytes
    yield tuple(group) or (selections[-1],)


def carry(
    selections: Sequence[Selection], into: Collection, schema: pa.Schema, run: RunTasks
) -> tuple[Part, ...]:
    """Make the parts of a generation that has none yet, from the selected rows."""
    parts, heavy, kind = [], [], into.model.manifest.terms
    for number, sources in enumerate(_pack(selections)):
        rows = sum(int(source.wanted.sum()) for source in sources)
        parts.append(Part(name=f"part-{number:016x}.parquet", rows=rows))
        task = CarryTask(sources, PartFiles.of(into, parts[-1]), schema, kind)
        if task.is_light:
            task()
        else:
            heavy.append(task)
    if heavy:
        run(heavy)
    return tuple(parts)
