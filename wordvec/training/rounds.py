"""A round: some steps of training, with their part of the schedule and the time limit.

The schedule runs from 0 to 1. It follows the tokens, or the time limit where that is further.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import Windows


class Loss(NamedTuple):
    total: float
    predictions: float


class Step(NamedTuple):
    number: int
    start: float
    end: float
    """The part of the schedule that the step covers."""


@dataclass
class Round:
    """What all workers train on between two chances of a checkpoint."""

    windows: Windows
    """This worker's share, which may be empty."""
    tokens: int
    """The size of a share, the same on every worker."""
    start: float
    end: float
    """The part of the schedule that the round covers."""
    rng: np.random.Generator
    """Seeded by the share's position, so a resumed run draws what an unbroken one does."""
    time_used: Callable[[], float] | None = None
    """The share of the time limit that has passed, the same on every worker.

    Asking makes the workers wait for one another, so only a round near the limit has it.
    """
    done: float = 0
    """The share of its steps that have been taken."""

    def step_count(self, step_tokens: int) -> int:
        """The same on every worker, however uneven the shares turn out."""
        return max(1, round(self.tokens / step_tokens))

    def steps(self, count: int) -> Iterator[Step]:
        """`count` equal steps; fewer, but at least one, if the time is up."""
        edges = np.linspace(self.start, self.end, count + 1).tolist()
        for number in range(count):
            used = min(1, self.time_used()) if self.time_used else 0
            if used == 1 and number > 0:
                return
            yield Step(number, max(used, edges[number]), max(used, edges[number + 1]))
            self.done = (number + 1) / count
