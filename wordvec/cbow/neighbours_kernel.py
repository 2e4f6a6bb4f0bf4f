"""Ceilings on the cosines of many short vectors, from their int8 codes.

The codes lie a coordinate to a row, (dim, words), so that one instruction serves many words. A dot
product for each word would spend most of its time on summing its lanes.
"""

import numpy as np
from numba import njit

_STRIP = 1024  # words whose sums stay in the first-level cache


@njit(nogil=True, cache=True, fastmath=True)
def ceilings(
    codes: np.ndarray, steps: np.ndarray, errors: np.ndarray, query: np.ndarray
) -> np.ndarray:
    """`dim` is a multiple of 4. The query has unit length."""
    result = np.zeros(codes.shape[1], np.float32)
    for first in range(0, len(result), _STRIP):
        strip = slice(first, first + _STRIP)
        sums = result[strip]
        for at in range(0, len(query), 4):
            a, b, c, d = (
                codes[at, strip],
                codes[at + 1, strip],
                codes[at + 2, strip],
                codes[at + 3, strip],
            )
            p, q, r, s = query[at], query[at + 1], query[at + 2], query[at + 3]
            for i in range(len(sums)):
                sums[i] += (
                    p * np.float32(a[i])
                    + q * np.float32(b[i])
                    + r * np.float32(c[i])
                    + s * np.float32(d[i])
                )
    for i in range(len(result)):
        result[i] = result[i] * steps[i] + errors[i]
    return result
