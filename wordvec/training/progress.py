"""How far a training has come, and its loss curve."""

from typing import NamedTuple

from wordvec.storage.manifest import Record

_CURVE_POINTS = 200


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


class Meter:
    """Adds up rounds, and closes a point of the curve every so often."""

    def __init__(self, progress: Progress) -> None:
        self.progress = self._last_point = progress
        self._loss = self._predictions = 0.0

    def add(self, reached: Progress, loss: float, predictions: float) -> Progress:
        self._loss += loss
        self._predictions += predictions
        last = self._last_point
        due = reached.fraction >= min(1, last.fraction + 1 / _CURVE_POINTS) or not reached.curve
        if due and self._predictions:
            speed = (reached.tokens - last.tokens) / (reached.seconds - last.seconds)
            point = Point(reached.tokens, self._loss / self._predictions, speed)
            reached = self._last_point = reached.model_copy(
                update={"curve": (*reached.curve, point)}
            )
            self._loss = self._predictions = 0.0
        self.progress = reached
        return reached
