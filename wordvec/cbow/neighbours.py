"""The words nearest to a vector.

A word that was seen a few times has a vector that is mostly chance, and there are very many of
them, so some always lie near. Neighbours are therefore chosen by

    cosine * sqrt(count / (count + rare_count))

and then listed by their cosines.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from wordvec.nearest.codes import Codes
from wordvec.nearest.contest import Contest, Ranked, best_first
from wordvec.nearest.scanning import scan

_BLOCK_ROWS = 1 << 15
_MANY_NUMBERS = 1 << 23
_QUERIES_BEFORE_CODES = 3  # making them takes as long as twenty queries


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

        if self._vectors.size < _MANY_NUMBERS or self._queries <= _QUERIES_BEFORE_CODES:
            rows = best_first(self._vectors @ direction / self._lengths * self._trust, count)
        else:
            coded = Codes.of(direction[None])
            blocks = scan(lambda codes: codes.ceilings(coded), self._codes, self._vectors.size)
            contest = Contest(
                None, np.concatenate(blocks), lambda at: cosines(at) * self._trust[at]
            )
            rows = contest.best(count).rows
        rows = np.array([row for row in rows.tolist() if row not in left_out][:top], np.int64)
        found = cosines(rows)
        order = np.argsort(-found, kind="stable")
        return Ranked(rows[order], found[order])

    @cached_property
    def _codes(self) -> list[Codes]:
        """Only for their ceilings, so without the fine part."""

        def codes_from(first: int) -> Codes:
            rows = slice(first, first + _BLOCK_ROWS)
            codes = Codes.of(
                self._vectors[rows] * (self._trust[rows] / self._lengths[rows])[:, None]
            )
            return codes._replace(fine=np.zeros(0, np.int16))

        return scan(codes_from, range(0, len(self._vectors), _BLOCK_ROWS), self._vectors.size)
