"""One score from a cosine and a BM25 score."""

import numpy as np

_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT = 0.5, 3


def fuse(cosines: np.ndarray, bm25: np.ndarray) -> np.ndarray:
    """A weighted sum of both scores' z-values over all rows (the last axis).

    BM25 leads where it is sure: the further its best is above its tenth, the less cosines count.
    """

    def z(scores: np.ndarray) -> np.ndarray:
        spread = np.maximum(scores.std(-1, keepdims=True), 1e-9)
        return (scores - scores.mean(-1, keepdims=True)) / spread

    place = -min(10, bm25.shape[-1])
    tenth, best = np.partition(bm25, place)[..., place, None], bm25.max(-1, keepdims=True)
    doubt = (tenth / np.maximum(best, 1e-9)) ** 2
    weight = np.maximum(_LEAST_COSINE_WEIGHT, _MOST_COSINE_WEIGHT * doubt)
    return weight * z(cosines) + z(bm25)
