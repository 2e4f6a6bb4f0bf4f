"""Arrow tables in Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec.storage.files import replacing, stored


def arrow_of(numbers: np.ndarray) -> pa.Array:
    """`pa.array` for numbers, without the import of pandas that it sets off."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def write_table(path: Path, table: pa.Table) -> None:
    with replacing(path) as partial:
        pq.write_table(table, partial)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with stored(path), pq.ParquetFile(path) as file:
        return file.read(columns)
