"""The best rows, from scoring few of them.

Every row has a ceiling: a cheap number that its score cannot exceed. The rows with the highest
ceilings are scored, and then all whose ceiling reaches the worst of the scores that are wanted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

NO_MATCH = -np.inf
"""The score of a row that is no hit."""

_RUN = 1024


class Ranked(NamedTuple):
    """The best first."""

    rows: np.ndarray
    scores: np.ndarray


class Contest(NamedTuple):
    """The rows that may be hits for one query."""

    rows: np.ndarray | None
    """`None` stands for all."""
    ceilings: np.ndarray
    score: Callable[[np.ndarray], np.ndarray]

    def best(self, count: int) -> Ranked:
        likely = self._rows_at(best_first(self.ceilings, 2 * count))
        scores = self.score(likely)
        floor = np.sort(scores)[-count] if len(likely) >= count else NO_MATCH
        rivals = self._rows_at(np.flatnonzero(self.ceilings >= floor))
        scores = self.score(rivals)
        order = best_first(scores, count)
        return Ranked(rivals[order], scores[order])

    def _rows_at(self, places: np.ndarray) -> np.ndarray:
        return places if self.rows is None else self.rows[places]


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    """The indices of the highest scores. Of equal ones, the earlier comes first."""
    leaders = scores
    if len(scores) > 4 * top * _RUN:  # the best of each run give a floor in a fraction of the time
        leaders = scores[: len(scores) // _RUN * _RUN].reshape(-1, _RUN).max(1)
    floor = np.partition(leaders, -top)[-top] if len(leaders) > top else NO_MATCH
    best = np.flatnonzero(scores >= floor if floor > NO_MATCH else scores > NO_MATCH)
    return best[np.argsort(-scores[best], kind="stable")[:top]]
