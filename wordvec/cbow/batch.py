"""What the CPU and the GPU kernel are given. Both do the same sums.

One table holds all rows: the words' input rows, then the n-grams', then the words' output rows.
The text is cut into tiles of `TILE` positions. Within a tile every read sees the table as it was
before the tile, and all positions share `SHARED` noise words, which turns most of the work into
three small matrix products. With x(j) the mean of the input rows of the word at position j:

    cbow:       h(i) = mean of x(j) over i's context     targets: the word at i
    skip-gram:  h(i) = x(i)                              targets: the words of i's context

    loss(i) = sum over targets t of
        softplus(-h(i) . out(t)) + negatives / SHARED * sum over noise n of softplus(h(i) . out(n))

As in word2vec, each input row receives the whole gradient of h(i), not its share of the mean.
"""

from typing import Any, NamedTuple

TILE = 32
SHARED = 16


class Batch(NamedTuple):
    """NumPy arrays for the CPU kernel, torch tensors for the GPU kernel."""

    words: Any
    """int32 (positions,): the words that subsampling kept."""
    left: Any
    right: Any
    """uint8 (positions,): how far each position's context reaches."""
    noise: Any
    """int32 (tiles, SHARED)"""


class Layout(NamedTuple):
    """The table, and what stays the same from batch to batch."""

    table: Any
    """float32 (rows, width), the width padded with zeros to a multiple of 16."""
    damping: Any
    """float32 (rows,): a factor on each row's learning rate."""
    gram_bounds: Any
    gram_rows: Any
    """int32: word w also has the input rows `gram_rows[gram_bounds[w]:gram_bounds[w + 1]]`."""
    first_output: int
    context_size: int
    """`--window`: the most words on each side of a position that are its context."""
    noise_weight: float
    skipgram: bool


class Odds(NamedTuple):
    """What batches are drawn with."""

    keep: Any
    """float32 (words + 1,): the chance that subsampling keeps a word. The last, 0, is for -1."""
    noise: Any
    """int32 (a million or more,): word ids, each as often as it should be drawn."""
