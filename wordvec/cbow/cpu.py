"""Drawing batches and training them on a worker's CPU threads."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from numba import njit

from wordvec.cbow.batch import SHARED, TILE, Batch, Layout, Odds
from wordvec.cbow.cpu_kernel import Scratch, train_tiles
from wordvec.corpus.windows import Windows
from wordvec.training.rounds import Loss

_BATCH_TOKENS = 1 << 16


@njit(nogil=True, cache=True)
def draw_batch(
    tokens: np.ndarray, bounds: np.ndarray, odds: Odds, context_size: int, seed: int
) -> Batch:
    """Thin out frequent words, then draw each position's reach and each tile's noise words."""
    state = np.uint64(seed)
    multiplier, increment = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
    room = bounds[-1] - bounds[0] + 1
    words, left, right = (
        np.empty(room, np.int32),
        np.empty(room, np.uint8),
        np.empty(room, np.uint8),
    )
    kept = 0
    for index in range(len(bounds) - 1):
        first = kept
        for at in range(bounds[index], bounds[index + 1]):
            state = state * multiplier + increment
            words[kept] = tokens[at]
            kept += np.int64(state >> np.uint64(40)) < odds.keep[tokens[at]] * np.float32(1 << 24)
        for at in range(first, kept):
            state = state * multiplier + increment
            reach = 1 + (np.int64(state >> np.uint64(40)) * context_size >> 24)
            left[at], right[at] = min(reach, at - first), min(reach, kept - 1 - at)
    noise = np.empty(((kept + TILE - 1) // TILE, SHARED), np.int32)
    for tile in range(len(noise)):
        for n in range(SHARED):
            state = state * multiplier + increment
            noise[tile, n] = odds.noise[np.int64(state >> np.uint64(33)) * len(odds.noise) >> 31]
    return Batch(words[:kept], left[:kept], right[:kept], noise)


class CpuEngine:
    round_tokens = 1 << 21
    reading_threads = 1

    def __init__(self, layout: Layout, odds: Odds, threads: int) -> None:
        self._layout, self._odds, self._threads = layout, odds, threads
        self._pool = ThreadPoolExecutor(threads)
        self.table = layout.table
        self.round_tokens = max(self.round_tokens, 8 * threads * _BATCH_TOKENS)
        self.reading_threads = 1 + threads // 8
        self._train_batch(np.zeros(0, np.int32), np.zeros(1, np.int64), 0, 0.0, 0.0)  # compiles

    @staticmethod
    def positions_in_flight(threads: int) -> int:
        return TILE * threads

    def train(self, windows: Windows, rates: tuple[float, float], rng: np.random.Generator) -> Loss:
        count = self._threads * -(-len(windows.tokens) // (self._threads * _BATCH_TOKENS))
        edges = np.searchsorted(windows.bounds, np.linspace(0, len(windows.tokens), count + 1))
        batches = [
            self._pool.submit(
                self._train_batch, windows.tokens, windows.bounds[first : last + 1], seed, *rate
            )
            for (first, last), seed, rate in zip(
                pairwise(edges),
                rng.integers(1 << 62, size=count).tolist(),
                pairwise(np.linspace(*rates, count + 1).tolist()),
                strict=True,
            )
        ]
        losses = [batch.result() for batch in batches]
        return Loss(sum(loss for loss, _ in losses), sum(targets for _, targets in losses))

    def on_host(self) -> np.ndarray:
        return self.table

    def load(self, table: np.ndarray) -> None:
        self.table[:] = table

    def _train_batch(
        self, tokens: np.ndarray, bounds: np.ndarray, seed: int, first_rate: float, last_rate: float
    ) -> tuple[float, int]:
        batch = draw_batch(tokens, bounds, self._odds, self._layout.context_size, seed)
        return train_tiles(self._layout, batch, Scratch.of(self._layout), first_rate, last_rate)
