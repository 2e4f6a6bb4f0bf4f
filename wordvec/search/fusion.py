"""One score from a cosine and a BM25 score."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wordvec.cbow.vectors import unit_length

_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT = 0.5, 3

SMOOTHED_ROWS = 25
_NEIGHBOURS_SHARE, _NEIGHBOURS_TEMPERATURE = 0.4, 0.1
_FOR_BEING_LISTED = 1.0  # so that the only row with some term gains by it
_LEAST_DEVIATION = 1e-6  # less is rounding


class Fusion(NamedTuple):
    """A weighted sum of both scores' z-values over all rows. The default is the cosine alone."""

    cosine_factor: float = 1
    bm25_factor: float = 0
    offset: float = 0

    @classmethod
    def of(
        cls, cosine_moments: tuple[float, float], bm25: np.ndarray, cosine_weight: float
    ) -> "Fusion":
        """A model that names no weight is trusted only where BM25 is unsure.

        The further BM25's best is above its tenth, the less cosines then count.
        """
        if not cosine_weight:
            matches = bm25[bm25 > 0]
            place = min(10, len(bm25))
            tenth = np.partition(matches, -place)[-place] if len(matches) >= place else 0
            doubt = float(tenth / max(bm25.max(), 1e-9)) ** 2
            cosine_weight = max(_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT * doubt)
        cosine_mean, cosine_deviation = cosine_moments
        cosine_factor = cosine_weight * _inverse(cosine_deviation)
        bm25_factor = _inverse(float(bm25.std()))
        offset = -cosine_factor * cosine_mean - bm25_factor * float(bm25.mean())
        return cls(cosine_factor, bm25_factor, offset)

    def scores(self, cosines: np.ndarray, bm25: np.ndarray) -> np.ndarray:
        return self.cosine_factor * cosines + self.bm25_factor * bm25 + self.offset


def _inverse(deviation: float) -> float:
    """A score in which all rows are equal says nothing."""
    return 1 / deviation if deviation > _LEAST_DEVIATION else 0


def smoothed(scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The scores of the best rows, each moved towards those of the rows most like it.

    Rows that resemble one another tend to answer the same queries. No score leaves the range of the
    given ones, so the best rows stay ahead of the rest.
    """
    vectors = unit_length(vectors.astype(np.float32))
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    shares = np.exp((likeness - likeness.max(1, keepdims=True)) / _NEIGHBOURS_TEMPERATURE)
    return scores + _NEIGHBOURS_SHARE * (shares @ scores / shares.sum(1) - scores)


def fuse(*rankings: Iterable[tuple[str, int, float]], top: int = 10) -> list[str]:
    """The best documents' ids, from the best rows of several searches in an index of your own.

    A ranking has each row's id, part and score. An index tells nothing of its other rows, so a
    score counts by how far it lies above the ranking's lowest, in standard deviations.
    """
    totals: defaultdict[tuple[str, int], float] = defaultdict(float)
    for rows in filter(None, map(list, rankings)):
        scores = np.array([score for *_, score in rows], np.float64)
        gains = (scores - scores.min()) * _inverse(scores.std()) + _FOR_BEING_LISTED
        for (id_, part, _), gain in zip(rows, gains.tolist(), strict=True):
            totals[id_, part] += gain
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return list(dict.fromkeys(id_ for id_, _ in ranked))[:top]
