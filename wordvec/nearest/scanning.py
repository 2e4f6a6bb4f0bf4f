"""Reading blocks of vectors in threads: one core cannot draw all of the memory's bandwidth."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

_MOST_THREADS = 8
_NUMBERS_FOR_A_THREAD = 1 << 23


def scan(work: Callable[[A], B], blocks: Iterable[A], numbers: int) -> list[B]:
    """`numbers` says how many all blocks hold. No thread stays, so the process may fork."""
    threads = min(_MOST_THREADS, os.cpu_count() or 1, numbers // _NUMBERS_FOR_A_THREAD)
    if threads < 2:
        return list(map(work, blocks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks))
