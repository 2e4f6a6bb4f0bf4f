"""The one tokenizer that serves training, embedding and queries.

It finds spans in the original text with array operations over code points, and then normalises
each distinct type once. A text's tokens never depend on the texts beside it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne

import numpy as np

from wordvec.storage.paths import locate
from wordvec.storage.token_rules import LATEST_TOKENS, TokenRules
from wordvec.text import chinese, joins
from wordvec.text.characters import (
    APOSTROPHE,
    DIGIT,
    HAN,
    LETTER,
    MARK,
    RADICALS,
    SEPARATOR,
    SPACE,
    classes_of,
    code_points,
    plain_codes,
)
from wordvec.text.interning import Spans
from wordvec.text.settings import TokenizerSettings

_CHUNK = 1 << 17  # characters at a time: the working arrays stay in the processor's cache
_SPACE = re.compile(r"[ \n]")
_SPACE_OR_STOP = re.compile(r"[ ，。]|(?<=[!-~\n])\n")  # a Chinese word may span a line break
_INVISIBLE = re.compile("[\u00ad\u2060\ufe0f]")
_JOINERS = re.compile("[\u200c\u200d\r\n]")
_ALPHANUMERIC = re.compile(r"[^\W_]")


def normalize(token: str) -> str:
    """One spelling for full-width letters, decomposed accents, curly apostrophes and the like."""
    if token.isascii():
        return token
    plain = _INVISIBLE.sub("", token).replace("\u2019", "'")
    return unicodedata.normalize("NFKC", plain).replace(" ", "") or token


def _normalize_fully(token: str) -> str:
    """For version 2: also without joiners and line breaks, and with characters for radicals."""
    if token.isascii():
        return token
    plain = normalize(token.translate(RADICALS))
    return _JOINERS.sub("", plain) if _ALPHANUMERIC.search(plain) else plain  # emoji keep theirs


def fold(type_: str) -> str | None:
    """The word that a type counts as: in lower case, and `None` for punctuation."""
    return type_.lower() if type_.isalnum() or _ALPHANUMERIC.search(type_) else None


@dataclass(frozen=True)
class Tokens:
    """The tokens of several texts, end to end."""

    types: list[str]
    """The distinct normalised tokens, with their case."""
    ids: np.ndarray
    """Each token's index in `types`."""
    starts: np.ndarray
    ends: np.ndarray
    """Each token's span in its own text, in code points."""
    bounds: np.ndarray
    """Text `i` has the tokens `bounds[i]:bounds[i + 1]`."""


def rules_of(settings: TokenizerSettings) -> TokenRules:
    """Reads the user's dictionary."""
    path = settings.user_dictionary
    words = chinese.read_user_dictionary(locate(path)) if path else ()
    return TokenRules(
        kind=settings.tokenizer,
        user_words=words,
        exact=settings.exact_tokens,
        version=LATEST_TOKENS,
    )


@dataclass(frozen=True)
class Tokenizer:
    rules: TokenRules = field(default_factory=lambda: TokenRules(version=LATEST_TOKENS))

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        origins = np.concatenate([[0], np.cumsum(lengths + 1)])
        bounds, starts, ends, spans = np.zeros(len(origins), np.int64), [], [], Spans()
        edge = _SPACE if self.rules.kind == "whitespace" else _SPACE_OR_STOP
        for offset, chunk in _chunks(" ".join(texts), edge):
            padded = f" {chunk}  "  # every character gets neighbours to compare with
            first, last = self._spans(padded)
            spans.add(padded, first, last)
            low, high = origins.searchsorted([offset, offset + len(chunk)], "right")
            here = origins[low - 1 : high] - (offset - 1)  # of the texts that reach into the chunk
            counts = np.diff(first.searchsorted(here), append=len(first))
            bounds[low : high + 1] += counts[: len(bounds) - low]
            origin = np.repeat(here, counts)
            starts.append(first - origin)
            ends.append(last - origin)
        types, ids = _normalized(*spans.distinct(), self.normalize)
        return Tokens(types, ids, np.concatenate(starts), np.concatenate(ends), bounds.cumsum())

    def split(self, text: str) -> list[str]:
        """One text's normalised tokens."""
        tokens = self.tokenize([text])
        return [tokens.types[index] for index in tokens.ids]

    @property
    def normalize(self) -> Callable[[str], str]:
        if self.rules.exact:
            return str
        return normalize if self.rules.version == 1 else _normalize_fully

    @property
    def fold(self) -> Callable[[str], str | None]:
        return str if self.rules.exact else fold

    def _spans(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        codes = code_points(text)
        if self.rules.version == 1 or self.rules.kind == "whitespace" or text.isascii():
            return self._spans_of(codes, classes_of(codes))
        codes = plain_codes(codes)
        classes = classes_of(codes)
        if text.isprintable() or not len(breaks := joins.breaks_in_chinese(codes, classes)):
            return self._spans_of(codes, classes)
        places = np.delete(np.arange(len(codes)), breaks)
        starts, ends = self._spans_of(codes[places], classes[places])
        return places[starts], places[ends - 1] + 1

    def _spans_of(self, codes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        solid = classes != SPACE
        joined = np.zeros(len(codes), bool)  # with the character before
        joined[1:] = solid[1:] & solid[:-1]
        if self.rules.kind != "whitespace":
            joined[1:] &= self._inside_word(codes, classes)
        return np.flatnonzero(solid & ~joined), np.flatnonzero(solid[:-1] & ~joined[1:]) + 1

    def _inside_word(self, codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """For each pair of neighbouring characters, whether they belong to one token."""
        keeps_names = self.rules.version > 1
        if keeps_names:
            classes[codes == ord("_")] = LETTER
        mark = classes == MARK
        if mark.any():  # a mark takes the class of the character that it sits on
            classes = classes[np.maximum.accumulate(np.where(mark, 0, np.arange(len(codes))))]
        wordlike = (classes & (LETTER | DIGIT)) != 0
        inside = (wordlike[:-1] & wordlike[1:]) | mark[1:]

        at = np.flatnonzero((classes & (APOSTROPHE | SEPARATOR)) != 0)
        before, after = classes[at - 1], classes[at + 1]
        number = (classes[at] == SEPARATOR) & (before == DIGIT) & (after == DIGIT)
        elision = (classes[at] == APOSTROPHE) & wordlike[at - 1] & (after == LETTER)
        possessive = elision & ((codes[at + 1] | 32) == ord("s")) & ~wordlike[at + 2]
        inside[at[number | elision]] = True
        inside[at[number | elision & ~possessive] - 1] = True

        if keeps_names:
            joins.join_names(inside, codes, classes)

        han = classes == HAN
        if self.rules.kind == "auto" and han.any():
            wordlike |= han
            beside_han = (han[:-1] | han[1:]) & wordlike[:-1] & wordlike[1:]
            starts = chinese.word_starts(codes, classes, self.rules)
            inside |= beside_han & ~starts[1:]
        if keeps_names and self.rules.user_words:
            joins.signed_words(self.rules.user_words).join(inside, codes, classes)
        return inside


def _chunks(text: str, edge: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Pieces of `text` with their offsets, cut only where a token cannot go on."""
    start = 0
    while cut := edge.search(text, start + _CHUNK):
        yield start, text[start : cut.start()]
        start = cut.start()
    yield start, text[start:]


def _normalized(
    spellings: list[str], ids: np.ndarray, normalize: Callable[[str], str]
) -> tuple[list[str], np.ndarray]:
    """Only the few spellings that change can fall together with others."""
    types = list(map(normalize, spellings))
    if not (changed := set(compress(types, map(ne, types, spellings)))):
        return types, ids
    firsts: dict[str, int] = {}
    merged = np.arange(len(types))
    for at in compress(count(), map(changed.__contains__, types)):
        merged[at] = firsts.setdefault(types[at], at)
    kept = merged == np.arange(len(types))
    return list(compress(types, kept.tolist())), (kept.cumsum(dtype=np.int32) - 1)[merged][ids]
