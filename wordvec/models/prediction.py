"""A word that a model expects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordvec.cbow.vectors import checked_top
from wordvec.nearest.contest import best_first


class Prediction(NamedTuple):
    word: str
    probability: float


def likeliest(words: Sequence[str], chances: np.ndarray, top: int) -> list[Prediction]:
    rows = best_first(chances, max(1, checked_top(top)))[:top].tolist()
    return [Prediction(words[row], float(chances[row])) for row in rows]
