"""Sentences laid out by time step, as the LSTM layers read them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import Windows, offsets_of, spread


class Packed(NamedTuple):
    sizes: list[int]
    """The sentences that are running at each step."""
    tokens: np.ndarray
    """(2 directions, rows): the index of the token that each row reads."""


def pack(
    starts: np.ndarray, lengths: np.ndarray, first_step: int = 0, steps: int | None = None
) -> Packed:
    """Some steps, by default all, of sentences that are sorted longest first."""
    last_step = lengths[0] if steps is None else min(lengths[0], first_step + steps)
    times = np.arange(first_step, last_step)
    sizes = np.searchsorted(-lengths, -times)
    sentence, time = spread(np.zeros_like(sizes), sizes), np.repeat(times, sizes)
    return Packed(sizes.tolist(), starts[sentence] + np.stack([time, lengths[sentence] - 1 - time]))


def pack_marked(sentences: Windows) -> tuple[np.ndarray, Packed]:
    """Sentences as <S> w1 .. wn </S>, in rows of a token encoder's output, and all their steps.

    Going forward, a row reads the index that it names; going backward, the one after. So each
    direction reads its own marker first, and then the tokens.
    """
    lengths = sentences.lengths
    bounds = offsets_of(lengths + 2)
    marked = np.zeros(bounds[-1], np.int64)
    marked[bounds[1:] - 1] = 1
    marked[spread(bounds[:-1] + 1, lengths)] = sentences.tokens + 2
    order = np.argsort(-lengths, kind="stable")
    return marked, pack(bounds[order], lengths[order] + 1)


def segments(starts: np.ndarray, lengths: np.ndarray, rows: int) -> Iterator[Packed]:
    """All steps, in runs of at most about `rows` rows."""
    step = 0
    while step < lengths[0]:
        packed = pack(starts, lengths, step, max(1, rows // int((lengths > step).sum())))
        yield packed
        step += len(packed.sizes)
