"""Analogies: is the word nearest to b - a + c the word d?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wordvec.cbow.vectors import unit_length
from wordvec.errors import TooSmallError, UserError
from wordvec.evaluation.files import read_rows
from wordvec.text.tokenizer import normalize

_SCORES_AT_ONCE = 1 << 24


def read_analogies(path: Path, encoding: str | None = None) -> list[list[str]]:
    questions = []
    for number, words in read_rows(path, 4, encoding):
        if len(words) != 4:
            raise UserError(f"{path}, line {number}: expected four words.")
        questions.append([normalize(word).lower() for word in words])
    if not questions:
        raise UserError(f"{path} holds no analogies.")
    return questions


def analogy_accuracy(
    questions: Sequence[Sequence[str]], words: Sequence[str], vectors: np.ndarray
) -> dict[str, float]:
    """Over the questions whose four words are among `words`; case is ignored."""
    index: dict[str, int] = {}
    first_spelling = np.array(
        [index.setdefault(word.lower(), row) for row, word in enumerate(words)]
    )
    asked = np.array([[index[w] for w in q] for q in questions if all(w in index for w in q)])
    if not len(asked):
        raise TooSmallError("the model knows all four words of none of its questions")
    rows = np.unique(first_spelling)
    unit, asked, right = unit_length(vectors[rows]), np.searchsorted(rows, asked), 0
    for block in np.array_split(asked, -(-len(asked) * len(unit) // _SCORES_AT_ONCE)):
        scores = (unit[block[:, 1]] - unit[block[:, 0]] + unit[block[:, 2]]) @ unit.T
        np.put_along_axis(scores, block[:, :3], -np.inf, axis=1)
        right += int((scores.argmax(1) == block[:, 3]).sum())
    return {"accuracy": right / len(asked), "coverage": len(asked) / len(questions)}
