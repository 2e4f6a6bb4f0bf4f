"""64-bit hashes of strings, which are the same on every machine."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
import xxhash


def string_hashes(strings: Sequence[str]) -> np.ndarray:
    encoded = map(str.encode, strings, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(strings))
