"""A number for each token type, computed once: a collection's batches share most of their types."""

from collections.abc import Callable, Sequence

import numpy as np

_MOST_TYPES = 1 << 19


class Memo(dict[str, int]):
    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute = compute

    def __missing__(self, type_: str) -> int:
        if len(self) >= _MOST_TYPES:
            self.clear()
        value = self[type_] = self._compute(type_)
        return value

    def of(self, types: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, types), np.int64, len(types))
