"""Adding up rows for each of several texts.

SciPy's sparse products do that several times as fast as a loop over the texts. The loop serves
the light install, which has no room for SciPy.
"""

from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from wordvec.corpus.windows import Windows
from wordvec.models.term_runs import count_terms, lead_counts, saturated

HAS_SCIPY = find_spec("scipy") is not None

_TOKENS_AT_ONCE = 1 << 14


def window_sums(windows: Windows, rows: np.ndarray) -> np.ndarray:
    """For each window, the sum of its tokens' rows, added in the tokens' order."""
    if HAS_SCIPY:
        from scipy.sparse import csr_array

        ones = np.ones(len(windows.tokens), np.float32)
        shape = (len(windows), len(rows))
        return np.asarray(csr_array((ones, windows.tokens, windows.bounds), shape) @ rows)
    sums = np.zeros((len(windows), rows.shape[1]), np.float32)
    for number, tokens in enumerate(np.split(windows.tokens, windows.bounds[1:])[:-1]):
        for first in range(0, len(tokens), _TOKENS_AT_ONCE):
            sums[number] += rows[tokens[first : first + _TOKENS_AT_ONCE]].sum(0)
    return sums


def saturated_sums(runs: Windows, rows: np.ndarray, lead: float, saturation: float) -> np.ndarray:
    """For each run, the sum of its distinct terms' rows, each times its saturated count."""
    if HAS_SCIPY and (len(runs) > 1 or lead):  # for one query, its overhead would double the time
        matrix = count_terms(runs, len(rows), lead)
        matrix.data = saturated(matrix.data, saturation)
        return np.asarray(matrix @ rows)
    sums = np.zeros((len(runs), rows.shape[1]), np.float32)
    for number, (first, stop) in enumerate(pairwise(runs.bounds.tolist())):
        weights = lead_counts(np.arange(stop - first), lead) if lead else None
        counts = np.bincount(runs.tokens[first:stop], weights).astype(np.float32)
        (distinct,) = counts.nonzero()
        counts = counts[distinct]
        sums[number] = (saturated(counts, saturation)[:, None] * rows[distinct]).sum(0)
    return sums
