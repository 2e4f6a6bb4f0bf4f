"""From the raw tables to the vectors that users get.

A word has an input and an output row, and their sum is better than either. All words' rows also
share a direction, along which rare words gather and become everybody's neighbours. With c(x) for x
at unit length, less the mean of all such rows, and at unit length again, plain CBOW publishes the
direction of

    c(input + output) + 0.27 * (c(input) + c(output))

The first part finds related words best, and the second judges similarity best.
"""

import numpy as np

from wordvec.cbow.tables import Tables
from wordvec.cbow.vectors import RELIABLE_COUNT, unit_length
from wordvec.storage.tensors import Tensors

_OUTPUT_SHARES = {"cbow": 0.6, "skipgram": 0.3}
_SHARE_OF_ROWS_APART = 0.27
_FEWEST_TO_CENTRE = 200  # the mean of fewer words is a meaning, not a shared direction
_RARE_COUNT, _ENOUGH_WORDS = 30, 500_000  # in less text, nearly every word is rare


def published(tables: Tables, weights: Tensors) -> Tensors:
    """Also `rare_count`, for `neighbours.py`."""
    settings, counts = tables.settings, tables.words.counts
    vectors = tables.word_inputs(weights)
    if settings.objective == "negative":
        vectors = vectors + np.float32(_OUTPUT_SHARES[settings.architecture]) * weights["output"]
    reliable = int((counts >= RELIABLE_COUNT).sum())
    is_plain = settings.objective == "negative" and settings.architecture == "cbow"
    if is_plain and not settings.subwords and reliable >= _FEWEST_TO_CENTRE:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors = lengths * _directions(weights["input"], weights["output"], reliable)
    rare_count = _RARE_COUNT * min(1, counts.sum() / _ENOUGH_WORDS)
    return {"words": vectors, "grams": weights["grams"], "rare_count": np.array(rare_count)}


def _directions(inputs: np.ndarray, outputs: np.ndarray, reliable: int) -> np.ndarray:
    """The mean is that of the first, commonest words."""

    def centred(rows: np.ndarray) -> np.ndarray:
        rows = unit_length(rows)
        rows -= rows[:reliable].mean(0)
        return unit_length(rows)

    directions = centred(inputs + outputs)
    for rows in (inputs, outputs):
        directions += np.float32(_SHARE_OF_ROWS_APART) * centred(rows)
    return unit_length(directions)
