"""Files of rows with their terms: writing them, and carrying them into a new generation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec.storage.files import replacing, share
from wordvec.storage.tables import read_schema, read_table

PART_BYTES = 64 << 20
_GROUP_BYTES = _SMALL_BYTES = 8 << 20


class PartFiles(NamedTuple):
    vectors: Path
    terms: Path

    def write(self, vectors: pa.Table, terms: pa.Table) -> None:
        group_rows = max(1, _GROUP_BYTES * len(vectors) // max(1, vectors.nbytes))
        compression = {name: "snappy" for name in vectors.column_names if name != "embedding"}
        for path, table in zip(self, (vectors, terms), strict=True):
            with replacing(path) as partial:
                pq.write_table(
                    table,
                    partial,
                    row_group_size=group_rows,
                    use_dictionary=False,
                    compression=compression,
                    write_statistics=["id"],
                    write_page_checksum=True,
                    use_compliant_nested_type=False,
                )

    def schema(self) -> pa.Schema:
        return read_schema(self.vectors)


class Selection(NamedTuple):
    files: PartFiles
    wanted: np.ndarray
    """For each row, whether it is carried over."""

    @property
    def bytes(self) -> float:
        return (
            self.files.vectors.stat().st_size * float(self.wanted.mean()) if len(self.wanted) else 0
        )


@dataclass(frozen=True)
class CarryTask:
    """Makes one part of a new generation from rows that are stored already."""

    sources: tuple[Selection, ...]
    target: PartFiles
    schema: pa.Schema

    @property
    def rows(self) -> int:
        return sum(int(source.wanted.sum()) for source in self.sources)

    @property
    def is_link(self) -> bool:
        (files, wanted), *others = self.sources
        return not others and bool(wanted.all()) and files.schema() == self.schema

    @property
    def is_light(self) -> bool:
        """Whether it is quicker to do than to hand to a worker."""
        return self.is_link or sum(source.bytes for source in self.sources) < _SMALL_BYTES / 4

    def __call__(self) -> None:
        if self.is_link:
            for source, target in zip(self.sources[0].files, self.target, strict=True):
                share(source, target)
            return
        vectors = [read_table(f.vectors).filter(rows).cast(self.schema) for f, rows in self.sources]
        terms = [read_table(f.terms).filter(rows) for f, rows in self.sources]
        self.target.write(pa.concat_tables(vectors), pa.concat_tables(terms))


def pack(selections: Sequence[Selection]) -> Iterator[tuple[Selection, ...]]:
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
