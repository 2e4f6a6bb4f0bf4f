"""The one tokenizer that serves training, embedding and queries.

It finds spans in the original text with array operations over code points, and then normalises
each distinct type once. A text's tokens never depend on the texts beside it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wordvec.storage.manifest import Record
from wordvec.storage.paths import locate
from wordvec.storage.tables import arrow_of
from wordvec.text import chinese
from wordvec.text.characters import (
    APOSTROPHE,
    DIGIT,
    HAN,
    LETTER,
    MARK,
    SEPARATOR,
    SPACE,
    classes_of,
    code_points,
)
from wordvec.text.settings import TokenizerKind, TokenizerSettings

_CHUNK = 1 << 17  # characters at a time: the working arrays stay in the processor's cache
_CHUNK_END = re.compile(r"[ \n]")
_PLAIN = str.maketrans({"\u2019": "'", "\u00ad": None, "\u2060": None, "\ufe0f": None})
_ALPHANUMERIC = re.compile(r"[^\W_]")


def normalize(token: str) -> str:
    """One spelling for full-width letters, decomposed accents, curly apostrophes and the like."""
    if token.isascii():
        return token
    return unicodedata.normalize("NFKC", token.translate(_PLAIN)).replace(" ", "") or token


def fold(type_: str) -> str | None:
    """The word that a type counts as: in lower case, and `None` for punctuation."""
    return type_.lower() if _ALPHANUMERIC.search(type_) else None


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


class Tokenizer(Record):
    """Stored with every corpus and model."""

    kind: TokenizerKind = "auto"
    user_words: chinese.UserWords = ()

    @classmethod
    def from_settings(cls, settings: TokenizerSettings) -> "Tokenizer":
        path = settings.user_dictionary
        words = chinese.read_user_dictionary(locate(path)) if path else ()
        return cls(kind=settings.tokenizer, user_words=words)

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        starts, ends, surfaces = [], [], []
        for offset, chunk in _chunks("\n".join(texts)):
            padded = f" {chunk}  "  # every character gets neighbours to compare with
            first, last = self._spans(code_points(padded))
            surfaces.append(_surfaces(padded, first, last))
            starts.append(first + (offset - 1))
            ends.append(last + (offset - 1))
        types, ids = _intern(pa.chunked_array(surfaces))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        origins = np.concatenate([[0], np.cumsum(lengths + 1)])
        start, end = np.concatenate(starts), np.concatenate(ends)
        bounds = np.searchsorted(start, origins)
        origin = np.repeat(origins[:-1], np.diff(bounds))
        return Tokens(types, ids, start - origin, end - origin, bounds)

    def split(self, text: str) -> list[str]:
        """One text's normalised tokens."""
        tokens = self.tokenize([text])
        return [tokens.types[index] for index in tokens.ids]

    def _spans(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes = classes_of(codes)
        solid = classes != SPACE
        joined = np.zeros(len(codes), bool)  # with the character before
        joined[1:] = solid[1:] & solid[:-1]
        if self.kind != "whitespace":
            joined[1:] &= self._inside_word(codes, classes)
        return np.flatnonzero(solid & ~joined), np.flatnonzero(solid[:-1] & ~joined[1:]) + 1

    def _inside_word(self, codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """For each pair of neighbouring characters, whether they belong to one token."""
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

        han = classes == HAN
        if self.kind == "auto" and han.any():
            wordlike |= han
            beside_han = (han[:-1] | han[1:]) & wordlike[:-1] & wordlike[1:]
            inside |= beside_han & ~chinese.word_starts(codes, classes, self.user_words)[1:]
        return inside


def _chunks(text: str) -> Iterator[tuple[int, str]]:
    """Pieces of `text` with their offsets, cut only at white space."""
    start = 0
    while cut := _CHUNK_END.search(text, start + _CHUNK):
        yield start, text[start : cut.start()]
        start = cut.start()
    yield start, text[start:]


def _surfaces(text: str, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The spans of `text` as an Arrow array, made without a Python object for each."""
    data = text.encode("utf-8", "surrogatepass")
    edges = np.zeros(2 * len(starts) + 1, np.int64)
    edges[1::2], edges[2::2] = starts, ends
    if len(data) != len(text):
        edges = np.flatnonzero(np.frombuffer(data, np.int8) >= -64)[edges]  # first bytes
    gaps_and_tokens = pa.LargeStringArray.from_buffers(
        len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(data)
    )
    return gaps_and_tokens.take(arrow_of(np.arange(1, len(edges) - 1, 2)))


def _intern(surfaces: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    if not len(surfaces):
        return [], np.zeros(0, np.int32)
    encoded = surfaces.dictionary_encode().chunks
    index: dict[str, int] = {}
    spellings = encoded[-1].dictionary.to_pylist()
    merged = np.array([index.setdefault(normalize(s), len(index)) for s in spellings], np.int32)
    return list(index), merged[np.concatenate([np.from_dlpack(c.indices) for c in encoded])]
