"""The rows that a search ranks: a stored collection's, or those of texts in memory."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from wordvec.collection.collection import Collection
from wordvec.corpus.windows import Windows, from_binary
from wordvec.models.embedder import Embedder
from wordvec.models.units import batches
from wordvec.storage.tables import open_parquet
from wordvec.text.terms import STORED


class Rows(Protocol):
    def terms(self) -> Iterator[Windows]:
        """Each row's stored terms, some rows at a time."""

    def cosines(self, query: np.ndarray) -> np.ndarray: ...

    def vectors(self, rows: np.ndarray) -> np.ndarray: ...


class StoredRows:
    """Memory holds one row group at a time."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def terms(self) -> Iterator[Windows]:
        return (Windows(*from_binary(column, STORED)) for column in self._collection.terms())

    def cosines(self, query: np.ndarray) -> np.ndarray:
        return np.concatenate([self._matrix(c) @ query for c in self._collection.embeddings()])

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Reads only the row groups that hold them."""
        collection, first = self._collection, 0
        found = np.empty((len(rows), collection.manifest.space.dim), np.float32)
        for part in collection.manifest.parts:
            if not ((first <= rows) & (rows < first + part.rows)).any():
                first += part.rows
                continue
            with open_parquet(collection.vectors_path(part)) as file:
                for group in range(file.num_row_groups):
                    stop = first + file.metadata.row_group(group).num_rows
                    if (here := (first <= rows) & (rows < stop)).any():
                        column = file.read_row_group(group, ["embedding"])["embedding"]
                        found[here] = self._matrix(column.combine_chunks())[rows[here] - first]
                    first = stop
        return found

    def _matrix(self, column: pa.Array) -> np.ndarray:
        return np.from_dlpack(column.flatten()).reshape(-1, self._collection.manifest.space.dim)


class TextRows:
    """What `embed` would store for these texts."""

    def __init__(self, texts: Sequence[str], embedder: Embedder) -> None:
        self.matrix = np.empty((len(texts), embedder.dim), np.float32)
        self._terms = []
        for batch in batches(texts, embedder.batch_characters):
            units = embedder.units_of(texts[batch])
            terms = embedder.terms_of(units)
            self.matrix[batch] = embedder.embed(units, terms, "document")
            self._terms.append(terms.stored())

    def terms(self) -> Iterator[Windows]:
        return iter(self._terms)

    def cosines(self, query: np.ndarray) -> np.ndarray:
        return self.matrix @ query

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows]
