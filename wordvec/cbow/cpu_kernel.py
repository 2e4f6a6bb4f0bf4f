"""The CPU kernel. `batch.py` gives its maths.

Threads share the table without locks. A tile reads and writes each input row once, however far
contexts reach: context sums are differences of running sums, and their gradients are running sums
of differences. All that a tile computes lives in `Scratch`, which stays in the core's own cache.
Indices `i` and `j` count positions from the tile's first centre and first context word.
"""

from typing import Any, NamedTuple

import numpy as np

from wordvec.cbow.batch import SHARED, TILE, Batch, Layout
from wordvec.cbow.tables import aligned_zeros
from wordvec.training.simd import (
    LANES,
    WIDE,
    exp,
    if_positive,
    inlined,
    kernel,
    load,
    prefetch,
    splat,
    splat_at,
    store,
    total,
    transpose,
    with_shape,
)

_BLOCK = 8 if WIDE else 4  # rows of a product whose sums fit in the registers


class Scratch(NamedTuple):
    running: (
        np.ndarray
    )  # (TILE + 2 * context_size + 1, width): sums of x, later gradient differences
    hidden: np.ndarray  # (TILE, width)
    hidden_gradient: np.ndarray  # (TILE, width)
    noise: np.ndarray  # (SHARED, width): the noise words' output rows, later their gradient
    noise_columns: np.ndarray  # (width, SHARED): their transpose
    noise_errors: np.ndarray  # (TILE, SHARED): logits, later errors
    target_errors: np.ndarray  # (1, pairs): the same for each (position, target) pair
    pairs: np.ndarray  # (pairs, 2): the position and the target's row
    upcoming: np.ndarray  # (2 * TILE + SHARED,): the rows that the next tile will read
    vectors: tuple[int, ...]  # an entry for each vector of a row: Numba compiles for its length

    @classmethod
    def of(cls, layout: Layout) -> "Scratch":
        width, pairs = layout.table.shape[1], TILE * 2 * layout.context_size
        shapes = [
            (TILE + 2 * layout.context_size + 1, width),
            (TILE, width),
            (TILE, width),
            (SHARED, width),
            (width, SHARED),
            (TILE, SHARED),
            (1, pairs + LANES),
        ]
        return cls._make(
            [
                *(aligned_zeros(*shape) for shape in shapes),
                np.zeros((pairs, 2), np.int64),
                np.zeros(2 * TILE + SHARED, np.int64),
                (0,) * (width // LANES),
            ]
        )


@inlined
def _logistic(z: Any) -> Any:
    """sigmoid(z) and softplus(z), both to about 1e-6."""
    zero, one = splat(0), splat(1)
    e = exp(if_positive(z, zero - z, z))
    s = e / (splat(2) + e)  # log(1 + e) = 2 atanh(s)
    q = s * s
    log = s * (
        splat(2) + q * (splat(2 / 3) + q * (splat(2 / 5) + q * (splat(2 / 7) + q * splat(2 / 9))))
    )
    return if_positive(z, one, e) / (one + e), if_positive(z, z, zero) + log


@inlined
def _add_row(to: np.ndarray, row: int, factor: float, source: np.ndarray, source_row: int) -> None:
    scale = splat(factor)
    for c in range(0, to.shape[1], LANES):
        store(to, row, c, load(to, row, c) + scale * load(source, source_row, c))


@inlined
def _four_more(sums: Any, a: np.ndarray, m: int, k: int, transposed: bool, b: Any) -> Any:
    down, right = (0, 1) if transposed else (1, 0)
    row, column = (k, m) if transposed else (m, k)
    return (
        sums[0] + b * splat_at(a, row, column),
        sums[1] + b * splat_at(a, row + down, column + right),
        sums[2] + b * splat_at(a, row + 2 * down, column + 2 * right),
        sums[3] + b * splat_at(a, row + 3 * down, column + 3 * right),
    )


@inlined
def _multiply(
    to: np.ndarray,
    a: np.ndarray,
    transposed: bool,
    b: np.ndarray,
    table: np.ndarray,
    upcoming: np.ndarray,
) -> None:
    """to = a @ b, or a.T @ b. This needs no memory traffic, so upcoming rows travel meanwhile."""
    zero = splat(0)
    for m in range(0, to.shape[0], _BLOCK):
        for c in range(0, to.shape[1], LANES):
            upper = lower = (zero, zero, zero, zero)
            for k in range(b.shape[0]):
                slot = m // _BLOCK * b.shape[0] + k
                if slot < upcoming.size:
                    prefetch(table, upcoming[slot], c)
                vector = load(b, k, c)
                upper = _four_more(upper, a, m, k, transposed, vector)
                if WIDE:
                    lower = _four_more(lower, a, m + 4, k, transposed, vector)
            for r in range(4):
                store(to, m + r, c, upper[r])
                if WIDE:
                    store(to, m + 4 + r, c, lower[r])


@inlined
def _grams(layout: Layout, word: int) -> Any:
    if len(layout.gram_rows) == 0:
        return range(0)
    return range(np.int64(layout.gram_bounds[word]), np.int64(layout.gram_bounds[word + 1]))


@inlined
def _sum_inputs(layout: Layout, words: np.ndarray, running: np.ndarray) -> None:
    """running[j] = x(0) + ... + x(j - 1)"""
    table = layout.table
    for c in range(0, table.shape[1], LANES):
        store(running, 0, c, splat(0))
    for j in range(len(words)):
        word = words[j]
        grams = _grams(layout, word)
        share = np.float32(1) / np.float32(1 + len(grams))
        for c in range(0, table.shape[1], LANES):
            store(running, j + 1, c, load(running, j, c) + splat(share) * load(table, word, c))
        for gram in grams:
            _add_row(running, j + 1, share, table, layout.gram_rows[gram])


@inlined
def _find_hidden(
    layout: Layout, batch: Batch, s: Scratch, start: int, size: int, halo: int
) -> None:
    for i in range(TILE):
        j = halo + min(i, size - 1)  # a short last tile repeats its end, with no targets
        left, right = (
            np.int64(batch.left[start + j - halo]),
            np.int64(batch.right[start + j - halo]),
        )
        share = splat(np.float32(1) / np.float32(max(1, int(left + right))))
        for c in range(0, s.hidden.shape[1], LANES):
            own = load(s.running, j + 1, c) - load(s.running, j, c)
            context = load(s.running, j + right + 1, c) - load(s.running, j - left, c) - own
            store(s.hidden, i, c, own if layout.skipgram else context * share)


@inlined
def _target_count(layout: Layout, batch: Batch, position: int) -> int:
    context = int(np.int64(batch.left[position]) + np.int64(batch.right[position]))
    return context if layout.skipgram else min(1, context)


@inlined
def _learn_noise(layout: Layout, batch: Batch, s: Scratch, tile: int, size: int) -> Any:
    """Set the gradients of the hidden and the noise rows; return the loss, spread over lanes."""
    table, start = layout.table, tile * TILE
    for n in range(SHARED):
        row = layout.first_output + batch.noise[tile, n]
        for c in range(0, table.shape[1], LANES):
            store(s.noise, n, c, load(table, row, c))
    for c in range(0, table.shape[1], LANES):
        transpose(s.noise, 0, c, s.noise_columns)
    _multiply(s.noise_errors, s.hidden, False, s.noise_columns, table, s.upcoming[:0])
    loss = splat(0)
    for i in range(TILE):
        targets = _target_count(layout, batch, start + i) if i < size else 0
        weight = splat(layout.noise_weight * targets)
        chance, surprise = _logistic(load(s.noise_errors, i, 0))
        store(s.noise_errors, i, 0, splat(0) - weight * chance)
        loss = loss + weight * surprise
    _multiply(s.hidden_gradient, s.noise_errors, False, s.noise, table, s.upcoming[: 2 * TILE])
    _multiply(s.noise, s.noise_errors, True, s.hidden, table, s.upcoming[2 * TILE :])
    return loss


@inlined
def _learn_targets(layout: Layout, batch: Batch, s: Scratch, start: int, size: int) -> Any:
    """List the pairs, set their errors and add to the hidden gradient; return count and loss."""
    table, count = layout.table, 0
    for i in range(size):
        at = start + i
        left = np.int64(batch.left[at])
        for k in range(_target_count(layout, batch, at)):
            target = at - left + k + (k >= left) if layout.skipgram else at
            row = layout.first_output + batch.words[target]
            dot = splat(0)
            for c in range(0, table.shape[1], LANES):
                dot = dot + load(s.hidden, i, c) * load(table, row, c)
            s.pairs[count, 0], s.pairs[count, 1] = i, row
            s.target_errors[0, count] = -total(dot)
            count += 1
    store(s.target_errors, 0, count, splat(-20))  # lanes past the end add no loss
    loss = splat(0)
    for p in range(0, count, LANES):
        miss, surprise = _logistic(load(s.target_errors, 0, p))
        store(s.target_errors, 0, p, miss)
        loss = loss + surprise
    for p in range(count):
        _add_row(s.hidden_gradient, s.pairs[p, 0], s.target_errors[0, p], table, s.pairs[p, 1])
    return count, loss


@inlined
def _update(layout: Layout, row: int, rate: float, gradient: np.ndarray, gradient_row: int) -> None:
    _add_row(layout.table, row, rate * layout.damping[row], gradient, gradient_row)


@inlined
def _spread_gradient(
    layout: Layout, batch: Batch, s: Scratch, start: int, size: int, halo: int
) -> None:
    """running[j] = the gradient of x(j) minus that of x(j - 1)"""
    running = s.running
    for j in range(len(running)):
        for c in range(0, running.shape[1], LANES):
            store(running, j, c, splat(0))
    for i in range(size):
        j = halo + i
        first = j if layout.skipgram else j - np.int64(batch.left[start + i])
        last = j + 1 if layout.skipgram else j + 1 + np.int64(batch.right[start + i])
        for c in range(0, running.shape[1], LANES):
            gradient = load(s.hidden_gradient, i, c)
            store(running, first, c, load(running, first, c) + gradient)
            store(running, last, c, load(running, last, c) - gradient)
            if not layout.skipgram:  # a word is not its own context
                store(running, j, c, load(running, j, c) - gradient)
                store(running, j + 1, c, load(running, j + 1, c) + gradient)


@inlined
def _list_upcoming(layout: Layout, batch: Batch, s: Scratch, tile: int) -> None:
    last, start = len(batch.words) - 1, (tile + 1) * TILE
    for i in range(TILE):
        s.upcoming[2 * i] = batch.words[min(start + layout.context_size + i, last)]
        s.upcoming[2 * i + 1] = layout.first_output + batch.words[min(start + i, last)]
    for n in range(SHARED):
        s.upcoming[2 * TILE + n] = (
            layout.first_output + batch.noise[min(tile + 1, len(batch.noise) - 1), n]
        )


@inlined
def _fixed(layout: Layout, s: Scratch) -> tuple[Layout, Scratch]:
    """The same arrays with shapes that the compiler knows, so that it unrolls their loops."""
    width = LANES * len(s.vectors)
    table = with_shape(layout.table, len(layout.table), width)
    return Layout(table, *layout[1:]), Scratch(
        with_shape(s.running, len(s.running), width),
        with_shape(s.hidden, TILE, width),
        with_shape(s.hidden_gradient, TILE, width),
        with_shape(s.noise, SHARED, width),
        with_shape(s.noise_columns, width, SHARED),
        with_shape(s.noise_errors, TILE, SHARED),
        *s[6:],
    )


@kernel
def train_tiles(
    layout: Layout, batch: Batch, s: Scratch, first_rate: float, last_rate: float
) -> tuple[float, int]:
    """Train on a batch while the rate falls in a line. Returns the summed loss and its targets."""
    layout, s = _fixed(layout, s)
    positions, tiles = len(batch.words), len(batch.noise)
    reach = 0 if layout.skipgram else layout.context_size
    loss, targets = 0.0, 0
    for tile in range(tiles):
        start = tile * TILE
        size, halo = min(TILE, positions - start), min(layout.context_size, start)
        words = batch.words[start - halo : start + size + layout.context_size]
        rate = np.float32(first_rate + (last_rate - first_rate) * tile / tiles)

        _list_upcoming(layout, batch, s, tile)
        _sum_inputs(layout, words, s.running)
        _find_hidden(layout, batch, s, start, size, halo)
        noise_loss = _learn_noise(layout, batch, s, tile, size)
        pairs, target_loss = _learn_targets(layout, batch, s, start, size)
        loss += total(noise_loss + target_loss)
        targets += pairs

        for p in range(pairs):
            _update(layout, s.pairs[p, 1], rate * s.target_errors[0, p], s.hidden, s.pairs[p, 0])
        for n in range(SHARED):
            _update(layout, layout.first_output + batch.noise[tile, n], rate, s.noise, n)
        _spread_gradient(layout, batch, s, start, size, halo)
        for j in range(max(0, halo - reach), min(len(words), halo + size + reach)):
            _update(layout, words[j], rate, s.running, j)
            for gram in _grams(layout, words[j]):
                _update(layout, layout.gram_rows[gram], rate, s.running, j)
            _add_row(s.running, j + 1, 1, s.running, j)
    return loss, targets
