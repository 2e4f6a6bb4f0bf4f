"""One score from a cosine and a BM25 score."""

import numpy as np

from wordvec.cbow.vectors import unit_length

_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT = 0.5, 3

SMOOTHED_ROWS = 25
_NEIGHBOURS_SHARE, _NEIGHBOURS_TEMPERATURE = 0.4, 0.1


def _z(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / max(scores.std(), np.float32(1e-9))


def fuse(cosines: np.ndarray, bm25: np.ndarray, cosine_weight: float) -> np.ndarray:
    """A weighted sum of both scores' z-values over all rows.

    A model that names no weight is trusted only where BM25 is unsure: the further BM25's best is
    above its tenth, the less cosines count.
    """
    if not cosine_weight:
        place = -min(10, len(bm25))
        doubt = (np.partition(bm25, place)[place] / max(bm25.max(), 1e-9)) ** 2
        cosine_weight = max(_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT * doubt)
    return cosine_weight * _z(cosines) + _z(bm25)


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
