"""The rows that a search ranks: segments end to end, of a collection or of texts in memory."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from wordvec.collection.segment import Segment
from wordvec.collection.sketch import Sketch
from wordvec.corpus.windows import offsets_of
from wordvec.models.embedder import Embedder
from wordvec.models.units import batches
from wordvec.nearest.codes import Codes, Spread
from wordvec.nearest.contest import best_first
from wordvec.nearest.scanning import scan

T = TypeVar("T")

_ROWS_AT_ONCE = 4096
_SAMPLED_ROWS = 32
_SEGMENT_CHARACTERS = 1 << 23


class Rows:
    def __init__(self, segments: Sequence[Segment], sketches: Sequence[Sketch] = ()) -> None:
        """`sketches` has one for each segment, or none."""
        self.segments, self.sketches = segments, sketches
        counts = np.array([segment.rows for segment in segments])
        self.bounds = offsets_of(counts)
        self._spread = Spread.joined([segment.spread for segment in segments], counts)
        self.dim = len(self._spread.mean)

    @classmethod
    def of_texts(cls, texts: Sequence[str], embedder: Embedder) -> "Rows":
        """What `embed` would store for these texts, without columns."""
        segments = []
        for batch in batches(texts, min(embedder.batch_characters, _SEGMENT_CHARACTERS)):
            units = embedder.units_of(texts[batch])
            terms = embedder.terms_of(units)
            vectors = embedder.embed(units, terms, "document")
            kind = embedder.model.manifest.terms
            segments.append(Segment.of(vectors, terms.stored(), kind, pa.table({})))
        return cls(segments)

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def columns(self) -> pa.Table:
        return pa.concat_tables([segment.columns for segment in self.segments])

    @property
    def has_parts(self) -> bool:
        """Whether a row is less than a document."""
        return "part" in self.columns.column_names

    @cached_property
    def documents(self) -> np.ndarray:
        """For each row, the number of its document. A document's rows lie together."""
        if not self.has_parts:
            return np.arange(len(self))
        parts = [np.from_dlpack(chunk) for chunk in self.columns["part"].chunks]
        return np.cumsum(np.concatenate(parts) == 0) - 1

    def sample_of_document(self, row: int) -> np.ndarray:
        """The rows of this row's document; of a long one, some at even steps."""
        first, stop = self.documents.searchsorted(self.documents[row] + np.arange(2))
        return np.arange(first, stop, -(-(stop - first) // _SAMPLED_ROWS))

    def values(self, row: int) -> dict[str, Any]:
        """A row's columns."""
        return dict(self.columns.slice(row, 1).to_pylist()[0])

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(rows), self.dim), np.float32)
        owners = self.bounds.searchsorted(rows, "right") - 1
        for owner in set(owners.tolist()):
            here = np.flatnonzero(owners == owner)
            vectors[here] = self.segments[owner].codes.vectors(rows[here] - self.bounds[owner])
        return vectors

    def cosines(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Equal rows get equal cosines, which a product by BLAS would not promise."""
        cosines = np.empty(len(rows), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            cosines[some] = np.einsum("ij,j->i", self.vectors(rows[some]), query)
        return cosines

    def cosine_moments(self, query: np.ndarray) -> tuple[float, float]:
        """The mean and the standard deviation of all rows' cosines."""
        variance = np.einsum("ij,j->i", self._spread.scatter, query) @ query / len(self)
        return float(self._spread.mean @ query), max(0.0, float(variance)) ** 0.5

    def cosine_ceilings(self, query: np.ndarray) -> np.ndarray:
        """For each row, a number a little above its cosine."""
        coded = Codes.of(query[None])
        return np.concatenate(self._each(lambda at: self.segments[at].codes.ceilings(coded)))

    def likely_nearest(self, query: np.ndarray, count: int) -> np.ndarray:
        """The rows that the sketches take for the nearest."""
        found = self._each(lambda at: self.sketches[at].nearest(query, count))
        rows = np.concatenate(
            [first + rows for first, (rows, _) in zip(self.bounds, found, strict=False)]
        )
        estimates = np.concatenate([estimates for _, estimates in found])
        return rows[best_first(estimates, count)]

    def _each(self, work: Callable[[int], T]) -> list[T]:
        """For each segment's number."""
        return scan(work, range(len(self.segments)), len(self) * self.dim)
