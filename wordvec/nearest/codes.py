"""Vectors as integers, so that a search reads a quarter of their bytes and is exact all the same.

    row = step * (coarse + fine / 65534)        coarse is int8, fine is int16

A search reads `coarse` of every row, which gives each cosine within a known error, and `fine` of
only those rows that may be among the best. Together they are as precise as float32. The last
coordinate is kept apart: in a tuned model's rows it is large, and would make every step large.
"""

from typing import NamedTuple

import numpy as np

_COARSE, _FINE = np.float32(127), np.float32(65534)
_BLOCK_NUMBERS = 1 << 16  # a block stays in the processor's cache
_SCATTER_ROWS = 4096
_ROUNDING = 1e-3
"""Covers the rounding of float32 sums, and rows of float16 that are a little longer than 1."""


class Codes(NamedTuple):
    coarse: np.ndarray  # (rows, dim)
    fine: np.ndarray  # (rows, dim)
    steps: np.ndarray  # (rows,)
    errors: np.ndarray  # (rows,): the length of what `coarse` leaves out
    last: np.ndarray  # (rows,)

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Codes":
        count, dim = vectors.shape
        coarse, fine = np.empty((count, dim), np.int8), np.empty((count, dim), np.int16)
        steps, errors = np.empty(count, np.float32), np.empty(count, np.float32)
        block_rows = max(1, _BLOCK_NUMBERS // dim)
        for first in range(0, count, block_rows):
            rows = slice(first, first + block_rows)
            block = vectors[rows].astype(np.float32)
            block[:, -1] = 0
            steps[rows] = np.maximum(np.abs(block).max(1), np.float32(1e-20)) / _COARSE
            block /= steps[rows, None]
            coarse[rows] = rounded = np.rint(block)
            block -= rounded
            errors[rows] = np.sqrt(np.einsum("ij,ij->i", block, block)) * steps[rows]
            block *= _FINE
            fine[rows] = np.rint(block, out=block)
        return cls(coarse, fine, steps, errors, vectors[:, -1].astype(np.float32))

    def vectors(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = (self.coarse[rows] + self.fine[rows] / _FINE) * self.steps[rows, None]
        vectors[:, -1] = self.last[rows]
        return np.asarray(vectors)

    def ceilings(self, query: "Codes") -> np.ndarray:
        """For each row, a number that its cosine with the one query does not exceed."""
        import simsimd

        products = simsimd.cdist(query.coarse, self.coarse, "dot", out_dtype="float32")
        ceilings = np.asarray(products)[0] * self.steps
        ceilings *= query.steps[0]
        ceilings += self.last * query.last[0]
        # By Cauchy-Schwarz, as neither vector is longer than 1.
        query_error = query.errors[0] + np.float32(_ROUNDING)
        ceilings += self.errors * (1 + query_error) + query_error
        return ceilings


class Spread(NamedTuple):
    """What gives the mean and the variance of all rows' cosines with a query, reading no row."""

    mean: np.ndarray  # (dim,)
    scatter: np.ndarray  # (dim, dim): the sum of the centred rows' outer products

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Spread":
        count, dim = vectors.shape
        mean = vectors.sum(0, dtype=np.float64) / max(1, count)
        scatter = np.zeros((dim, dim), np.float32)
        for first in range(0, count, _SCATTER_ROWS):
            centred = vectors[first : first + _SCATTER_ROWS] - mean.astype(np.float32)
            scatter += centred.T @ centred
        return cls(mean, scatter)

    def without(self, count: int, some: np.ndarray) -> "Spread":
        """Of `count` rows less some of them. It stays precise if those are the smaller part."""
        left = Spread.of(some)
        negated = Spread(left.mean, -left.scatter)
        mean, scatter = Spread.joined([self, negated], np.array([count, -len(some)]))
        return Spread(mean, scatter.astype(np.float32))

    @classmethod
    def joined(cls, spreads: list["Spread"], counts: np.ndarray) -> "Spread":
        """Of several sets of rows, with these numbers of rows, as one."""
        means = np.array([spread.mean for spread in spreads])
        mean = counts @ means / max(1, counts.sum())
        scatter = (means - mean).T * counts @ (means - mean)
        for spread in spreads:
            scatter += spread.scatter
        return cls(mean, scatter)
