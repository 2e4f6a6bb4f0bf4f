"""How far a training has come, and its loss curve. Checkpoints and models store it."""

from typing import NamedTuple

from wordvec.storage.manifest import Record


class Point(NamedTuple):
    tokens: int
    loss: float
    """The mean over all predictions of all workers since the point before."""
    tokens_per_second: float


class Progress(Record):
    tokens: int = 0
    """The position in the training stream: tokens read, punctuation and rare words included."""
    epochs: float = 0
    fraction: float = 0
    """Of the schedule, by tokens or by the time budget, whichever is further."""
    seconds: float = 0
    resumed_at: int = 0
    curve: tuple[Point, ...] = ()

    @property
    def loss(self) -> float | None:
        return self.curve[-1].loss if self.curve else None

    @property
    def tokens_per_second(self) -> float:
        return self.tokens / self.seconds if self.seconds else 0

    @property
    def seconds_left(self) -> float | None:
        return self.seconds * (1 - self.fraction) / self.fraction if self.fraction else None
