"""The words nearest to a vector.

A word that was seen a few times has a vector that is mostly chance, and there are very many of
them, so some always lie near. Neighbours are therefore chosen by

    cosine * sqrt(count / (count + rare_count))

and then listed by their cosines.
"""

from collections.abc import Collection
from functools import cached_property
from importlib.util import find_spec

import numpy as np

from wordvec.nearest.codes import Codes
from wordvec.nearest.contest import Contest, Ranked, best_first
from wordvec.nearest.scanning import scan

_HAS_NUMBA = find_spec("numba") is not None  # the light install has none
_ROUNDING = np.float32(1e-5)
_BLOCK_ROWS = 50_000
_MANY_NUMBERS = 1 << 23
_QUERIES_BEFORE_CODES = 20  # making them takes as long as that many


class Neighbourhood:
    def __init__(self, vectors: np.ndarray, counts: np.ndarray, rare_count: float = 0) -> None:
        self._vectors, self._queries = vectors, 0
        self._lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30)
        self._trust = np.sqrt(counts / (counts + rare_count), dtype=np.float32)

    def nearest(self, direction: np.ndarray, top: int, left_out: Collection[int]) -> Ranked:
        """Rows with their cosines, for a direction of unit length."""
        count, self._queries = max(1, top + len(left_out)), self._queries + 1

        def cosines(rows: np.ndarray) -> np.ndarray:
            return np.einsum("ij,j->i", self._vectors[rows], direction) / self._lengths[rows]

        is_worth_codes = (
            self._vectors.size >= _MANY_NUMBERS and self._queries > _QUERIES_BEFORE_CODES
        )
        if not (is_worth_codes and _HAS_NUMBA):
            rows = best_first(self._vectors @ direction / self._lengths * self._trust, count)
        else:
            from wordvec.cbow.neighbours_kernel import ceilings

            query = _padded(direction[None])[0]
            blocks = scan(lambda block: ceilings(*block, query), self._blocks, self._vectors.size)
            contest = Contest(
                None, np.concatenate(blocks), lambda at: cosines(at) * self._trust[at]
            )
            rows = contest.best(count).rows
        rows = np.array([row for row in rows.tolist() if row not in left_out][:top], np.int64)
        found = cosines(rows)
        order = np.argsort(-found, kind="stable")
        return Ranked(rows[order], found[order])

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """What the kernel reads, for the unit vectors times their trust."""

        def block_from(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            rows = slice(first, first + _BLOCK_ROWS)
            factors = self._trust[rows] / self._lengths[rows]
            codes = Codes.of(_padded(self._vectors[rows] * factors[:, None]))
            return np.ascontiguousarray(codes.coarse.T), codes.steps, codes.errors + _ROUNDING

        return scan(block_from, range(0, len(self._vectors), _BLOCK_ROWS), self._vectors.size)


def _padded(vectors: np.ndarray) -> np.ndarray:
    """With one to four zeros, up to a multiple of four: `Codes` keeps the last one apart."""
    return np.pad(vectors, ((0, 0), (0, 4 - vectors.shape[1] % 4)))
