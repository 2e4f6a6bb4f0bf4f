"""Chinese word boundaries from rjieba, with a user's own words."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wordvec.reading.streams import read_lines
from wordvec.storage.token_rules import TokenRules, UserWords
from wordvec.text.characters import HAN, SPACE, code_points, plain_codes, text_of


def read_user_dictionary(path: Path) -> UserWords:
    """Lines of `word [frequency] [tag]`."""
    rows = (line.split() for line in read_lines(path))
    return tuple(
        (row[0], int(row[1]) if row[1:] and row[1].isdecimal() else None) for row in rows if row
    )


@lru_cache(maxsize=4)
def _segmenter(rules: TokenRules) -> Any:
    import rjieba

    segmenter = rjieba.Jieba()
    for word, frequency in rules.user_words:
        as_segmented = word if rules.version == 1 else text_of(plain_codes(code_points(word)))
        segmenter.add_word(as_segmented, frequency, None)
    return segmenter


def word_starts(codes: np.ndarray, classes: np.ndarray, rules: TokenRules) -> np.ndarray:
    """True where a word starts, within the unspaced runs of text that hold Chinese."""
    space = classes == SPACE
    run = np.cumsum(space, dtype=np.int32)  # a run includes the space before it
    chinese = np.zeros(run[-1] + 1, bool)
    chinese[run[classes == HAN]] = True
    positions = np.flatnonzero(chinese[run])
    text = text_of(np.where(space, np.uint32(32), codes)[positions])
    words = _segmenter(rules).cut(text)
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    starts = np.zeros(len(codes), bool)
    starts[positions[np.cumsum(lengths) - lengths]] = True
    return starts
