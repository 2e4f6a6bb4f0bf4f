"""Sentences laid out by time step, as the LSTM layers read them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import spread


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


def segments(starts: np.ndarray, lengths: np.ndarray, rows: int) -> Iterator[Packed]:
    """All steps, in runs of at most about `rows` rows."""
    step = 0
    while step < lengths[0]:
        packed = pack(starts, lengths, step, max(1, rows // int((lengths > step).sum())))
        yield packed
        step += len(packed.sizes)
