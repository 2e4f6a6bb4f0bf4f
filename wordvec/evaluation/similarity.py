"""Word similarity: do the cosines rank pairs of words as people do?"""

from collections.abc import Callable, Sequence

import numpy as np

from wordvec.cbow.vectors import unit_length
from wordvec.errors import TooSmallError

WordLookup = Callable[[Sequence[str]], tuple[np.ndarray, np.ndarray]]


def similarity_correlation(
    pairs: Sequence[tuple[str, str, float]], look_up: WordLookup
) -> dict[str, float]:
    """Spearman's correlation over the pairs that have vectors."""
    from scipy.stats import spearmanr

    firsts, seconds, scores = zip(*pairs, strict=True)
    (left, left_known), (right, right_known) = look_up(firsts), look_up(seconds)
    known = left_known & right_known
    cosines = (unit_length(left) * unit_length(right)).sum(1)[known]
    judged = np.array(scores)[known]
    if min(len(set(cosines)), len(set(judged))) < 2:
        raise TooSmallError("the model knows too few of its pairs")
    return {
        "spearman": float(spearmanr(cosines, judged).statistic),
        "coverage": float(known.mean()),
    }
