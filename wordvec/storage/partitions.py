"""Grouping more rows than memory should hold, by way of temporary files."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

MOST_PARTITIONS = 200
"""Each is an open file, and some systems allow a process 256."""


def partitions(
    tables: Iterable[pa.Table], schema: pa.Schema, key: str, count: int
) -> Iterator[pa.Table]:
    """The rows again, in `count` tables. A key always goes to the same one; order is kept."""
    if count == 1:
        yield pa.concat_tables([schema.empty_table(), *tables])
        return
    with TemporaryDirectory(prefix="wordvec-") as folder:
        paths = [str(Path(folder, str(number))) for number in range(count)]
        with ExitStack() as files:
            writers = [files.enter_context(pa.ipc.new_stream(path, schema)) for path in paths]
            for table in tables:
                keys = table[key].cast(pa.large_binary()).to_pylist()
                homes = np.fromiter(map(zlib.crc32, keys), np.uint32, len(keys)) % count
                order = np.argsort(homes.astype(np.uint8), kind="stable")
                edges, rows = np.searchsorted(homes[order], range(count + 1)), table.take(order)
                for writer, (first, stop) in zip(writers, pairwise(edges), strict=True):
                    writer.write_table(rows[first:stop])
        for path in paths:
            with pa.ipc.open_stream(pa.OSFile(path)) as reader:
                yield reader.read_all()
