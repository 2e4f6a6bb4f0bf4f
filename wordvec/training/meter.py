"""Drawing the loss curve."""

from wordvec.storage.progress import Point, Progress

_CURVE_POINTS = 200


class Meter:
    """Adds up rounds, and closes a point of the curve every so often."""

    def __init__(self, progress: Progress) -> None:
        self._last_point = progress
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
        return reached
