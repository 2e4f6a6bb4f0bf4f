"""A part's rows in the form that a search reads. Its file is mapped into memory, not read.

The file is Arrow IPC with one row. Each array is a column, which holds it as a flat list.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.collection.inverted import Inverted
from wordvec.corpus.windows import Windows, from_binary
from wordvec.nearest.codes import Codes, Spread
from wordvec.storage.files import replacing, stored
from wordvec.storage.paths import mapped
from wordvec.storage.tables import arrow_of
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import STORED


class Segment(NamedTuple):
    codes: Codes
    spread: Spread
    inverted: Inverted
    columns: pa.Table
    """The part's columns, except `embedding`."""

    @classmethod
    def of(cls, vectors: np.ndarray, runs: Windows, kind: TermKind, columns: pa.Table) -> "Segment":
        return cls(Codes.of(vectors), Spread.of(vectors), Inverted.of(runs, kind), columns)

    @classmethod
    def of_part(cls, rows: pa.Table, terms: pa.Table, kind: TermKind) -> "Segment":
        embeddings = rows["embedding"].combine_chunks()
        vectors = np.from_dlpack(embeddings.flatten()).reshape(-1, embeddings.type.list_size)
        runs = Windows(*from_binary(terms["terms"].combine_chunks(), STORED))
        return cls.of(vectors, runs, kind, rows.drop_columns("embedding"))

    @property
    def rows(self) -> int:
        return len(self.codes.steps)

    def only(self, wanted: np.ndarray) -> "Segment":
        """Much quicker than making it anew. Most rows must be wanted."""
        rows, others = np.flatnonzero(wanted), np.flatnonzero(~wanted)
        return Segment(
            Codes._make(values.take(rows, axis=0) for values in self.codes),
            self.spread.without(self.rows, self.codes.vectors(others)),
            self.inverted.only(wanted),
            self.columns.filter(wanted),
        )

    def write(self, path: Path) -> None:
        arrays = self.codes._asdict() | self.spread._asdict() | self.inverted._asdict()
        values = {name: arrow_of(array.ravel()) for name, array in arrays.items()}
        columns = [column.combine_chunks() for column in self.columns.columns]
        values["columns"] = pa.StructArray.from_arrays(columns, self.columns.column_names)
        lists = [
            pa.LargeListArray.from_arrays(arrow_of(np.array([0, len(flat)], np.int64)), flat)
            for flat in values.values()
        ]
        batch = pa.RecordBatch.from_arrays(lists, list(values))
        with replacing(path) as partial, pa.ipc.new_file(str(partial), batch.schema) as writer:
            writer.write_batch(batch)

    @classmethod
    def read(cls, path: Path) -> "Segment":
        with stored(path):
            batch = pa.ipc.open_file(mapped(path)).get_batch(0)
            batch.validate()
            values = {name: batch[name].values for name in batch.schema.names}
            columns = pa.Table.from_batches(
                [pa.RecordBatch.from_struct_array(values.pop("columns"))]
            )
            arrays = {name: np.from_dlpack(flat) for name, flat in values.items()}
            for name in ("coarse", "fine", "scatter"):
                arrays[name] = arrays[name].reshape(-1, len(arrays["mean"]))
            return cls(
                Codes._make(map(arrays.__getitem__, Codes._fields)),
                Spread._make(map(arrays.__getitem__, Spread._fields)),
                Inverted._make(map(arrays.__getitem__, Inverted._fields)),
                columns,
            )
