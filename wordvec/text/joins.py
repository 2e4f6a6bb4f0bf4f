"""Where tokens of version 2 go on across a sign or a line break, and those of version 1 end.

`inside[i]` says that the characters `i` and `i + 1` belong to one token. The text is padded with
spaces, so every sign has its neighbours.
"""

from functools import lru_cache

import numpy as np

from wordvec.storage.token_rules import UserWords
from wordvec.text.characters import (
    DIGIT,
    HAN,
    LETTER,
    SEPARATOR,
    SYMBOL,
    classes_of,
    code_points,
    plain_codes,
    text_of,
)

_DOT, _HYPHEN, _PLUS, _HASH, _RETURN, _NEWLINE = map(ord, ".-+#\r\n")
_UNSEEN = [_NEWLINE, 0x00AD, 0x200C, 0x200D, 0x2060]


def breaks_in_chinese(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The places of single line breaks and joiners between Chinese characters."""
    after_han = np.flatnonzero((classes[:-1] == HAN) & (classes[1:] != HAN)) + 1
    single = after_han[(codes[after_han, None] == _UNSEEN).any(1) & (classes[after_han + 1] == HAN)]
    double = after_han[codes[after_han] == _RETURN]
    double = double[(codes[double + 1] == _NEWLINE) & (classes[double + 2] == HAN)]
    return np.concatenate([single, double, double + 1])


def join_names(inside: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> None:
    """Keep `os.path`, `XK-4711`, `C++` and `C#` whole."""
    at = np.flatnonzero(classes & (SEPARATOR | SYMBOL))
    at = at[(classes[at - 1] & (LETTER | DIGIT)) != 0]
    if not len(at):
        return
    sign, before, after = codes[at], classes[at - 1], classes[at + 1]
    word_follows = (after & (LETTER | DIGIT)) != 0
    dotted = (sign == _DOT) & (after == LETTER)
    numbered = (sign == _HYPHEN) & word_follows & (((before | after) & DIGIT) != 0)
    ending = ((sign == _PLUS) | (sign == _HASH)) & ~word_follows
    doubled = ending & (sign == _PLUS) & (codes[at + 1] == _PLUS)
    inside[at[dotted | numbered | ending] - 1] = True
    inside[at[dotted | numbered | doubled]] = True


class SignedWords:
    """A user's words that hold signs, such as `T-恤` and `马克·吐温`. The segmenter cuts those."""

    def __init__(self, user_words: UserWords) -> None:
        self._words: set[str] = set()
        self._shapes: dict[str, set[tuple[int, int]]] = {}
        """By a word's first sign: how far into the word it lies, and the word's length."""
        for word, _ in user_words:
            codes = plain_codes(code_points(word))
            signs = np.flatnonzero((classes_of(codes) & (LETTER | DIGIT | HAN)) == 0)
            if len(signs):
                self._words.add(text_of(codes).lower())
                self._shapes.setdefault(chr(codes[signs[0]]), set()).add((int(signs[0]), len(word)))

    def join(self, inside: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> None:
        """Make each occurrence a token. Of two that overlap, the longer one wins."""
        if not self._words:
            return
        text, wordlike = text_of(codes), (classes & (LETTER | DIGIT)) != 0
        found = []
        for at in np.flatnonzero(np.isin(codes, list(map(ord, self._shapes)))).tolist():
            for offset, length in self._shapes[text[at]]:
                start, stop = at - offset, at - offset + length
                if start > 0 and text[start:stop].lower() in self._words:
                    found.append((length, start, stop))
        taken = np.zeros(len(codes), bool)
        for _, start, stop in sorted(found, reverse=True):
            cuts_a_word = (
                wordlike[start - 1 : start + 1].all() or wordlike[stop - 1 : stop + 1].all()
            )
            if not cuts_a_word and not taken[start:stop].any():
                taken[start:stop] = inside[start : stop - 1] = True
                inside[start - 1] = inside[stop - 1] = False


signed_words = lru_cache(maxsize=4)(SignedWords)
