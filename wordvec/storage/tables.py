"""Arrow tables in Parquet files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec.storage.files import replacing, stored
from wordvec.storage.paths import filesystem_of, in_filesystem

_BATCH_ROWS = 1 << 17


def arrow_of(numbers: np.ndarray) -> pa.Array:
    """`pa.array` for numbers, without the import of pandas that it sets off."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def write_table(path: Path, table: pa.Table) -> None:
    with table_writer(path, table.schema) as writer:
        writer.write_table(table)


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    """For a table that is written a piece at a time."""
    with (
        replacing(path) as partial,
        pq.ParquetWriter(partial, schema, use_dictionary=False, write_page_checksum=True) as writer,
    ):
        yield writer


@contextmanager
def open_parquet(path: Path, **options: Any) -> Iterator[pq.ParquetFile]:
    """A file that wordvec wrote."""
    name, filesystem = in_filesystem(path), filesystem_of(path)
    with (
        stored(path),
        filesystem.open(name, cache_type="none") if filesystem else pa.OSFile(name) as stream,
        pq.ParquetFile(stream, page_checksum_verification=True, **options) as file,
    ):
        yield file


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with open_parquet(path) as file:
        return file.read(columns)


def read_batches(paths: Iterable[Path]) -> Iterator[pa.Table]:
    for path in paths:
        with open_parquet(path, pre_buffer=False) as file:
            yield from map(pa.table, file.iter_batches(_BATCH_ROWS))


def read_column(paths: Iterable[Path], name: str) -> Iterator[pa.Array]:
    """A row group at a time."""
    for path in paths:
        with open_parquet(path) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, [name])[name].combine_chunks()


def count_rows(path: Path) -> int:
    with open_parquet(path) as file:
        return int(file.metadata.num_rows)


def read_schema(path: Path) -> pa.Schema:
    with open_parquet(path) as file:
        return file.schema_arrow
