"""Search terms: what BM25 counts, and what a tuned model has a row for.

A token gives these terms, so that it matches as a whole first and by its parts second:

    Running         run                     a stem, without case and accents
    os.path.join    os.path.join, os, path, join
    getItems        getitem, get, item
    C++             c++
    磁碟空間         磁碟空间, 磁, 碟, 空, 间     in simplified characters

A term is known by its key, a 64-bit hash. A collection stores the upper half.
"""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import xxhash

from wordvec.storage.token_rules import TermKind
from wordvec.text.characters import is_han, simplified
from wordvec.text.tokenizer import fold

KEY, STORED = np.dtype("<u8"), np.dtype("<u4")

STOP_WEIGHT = 0.2
"""Of a stop word. Those that questions are made of are rare in documents, and would count much."""

STOP_WORDS = """
    a about also an and any are as at be been being by can could did do does done for from had has
    have he her his how i if in into is it its may me might must my no not of on or our please shall
    she should so some such than that the their them then there these they this those to was we were
    what when where which who whom whose why will with would you your
    的 了 是 吗 呢 么 什 什么 为什么 为何 何 如何 哪 哪个 哪些 哪里 谁 怎
    怎么 怎样 怎么办 多少 几 请问
""".split()  # noqa: SIM905
_MOST_TYPES = 1 << 19
_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_NAMED_BY_SIGNS = re.compile(r"[a-z][+#]+")
_CHINESE_PART = re.compile(r"[a-z0-9]+|[^\W_]")
_local = threading.local()


def _stemmer() -> Any:
    if not hasattr(_local, "stemmer"):  # one is not safe to share between threads
        from Stemmer import Stemmer

        _local.stemmer = Stemmer("english", 0)
    return _local.stemmer


@lru_cache(maxsize=_MOST_TYPES)
def _stem(word: str) -> str:
    plain = word.casefold()
    if not plain.isascii():
        apart = unicodedata.normalize("NFD", plain.replace("ı", "i"))
        plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", apart))
    return str(_stemmer().stemWord(plain))


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(map(_stem, STOP_WORDS))


def _is_plain_word(type_: str) -> bool:
    return type_.isalpha() and type_.isascii() and (type_[1:].islower() or type_.isupper())


def terms_of(type_: str) -> list[str]:
    """The term for the whole token comes first."""
    if _is_plain_word(type_):
        return [_stem(type_)]
    if fold(type_) is None or type_ == "'s":
        return []
    if not type_.isascii() and any(map(is_han, type_)):
        word = "".join(map(simplified, type_)).casefold()
        parts = _CHINESE_PART.findall(word) if len(word) > 1 else []
        return [word, *(_stem(part) if part.isascii() else part for part in parts)]
    has_marks = not type_.isascii() and any(unicodedata.category(c)[0] == "M" for c in type_)
    if has_marks or "'" in type_ or _NAMED_BY_SIGNS.fullmatch(type_.lower()):
        return [_stem(type_)]
    parts = _PIECE.findall(type_)
    if _HUMP.search(type_):
        parts = [hump for piece in parts for hump in _HUMP.split(piece)]
    if len(parts) == 1 and type_ in {parts[0], f"_{parts[0]}_"}:  # Markdown's _emphasis_
        return [_stem(parts[0])]
    return [_stem(type_.replace("-", "")), *map(_stem, parts)]


def _hash(text: str) -> int:
    data = text.encode("utf-8", "surrogatepass")
    return xxhash.xxh32_intdigest(data) << 32 | xxhash.xxh32_intdigest(data, 1)


def _key(term: str) -> int:
    """The lowest stored bit tells whether the term is paired with its neighbours into phrases."""
    if term.isascii() or not any(map(is_han, term)):
        in_phrases = term not in _stop_terms() and (term.isalpha() or not _is_compound(term))
    else:
        in_phrases = len(term) == 1
    return _hash(term) & ~(1 << 32) | in_phrases << 32


@lru_cache(maxsize=_MOST_TYPES)
def _packed_key(term: str) -> bytes:
    return _key(term).to_bytes(KEY.itemsize, "little")


def _is_compound(term: str) -> bool:
    return not (_PIECE.fullmatch(term) or _NAMED_BY_SIGNS.fullmatch(term))


def stored_half(keys: np.ndarray) -> np.ndarray:
    return (keys >> np.uint64(32)).astype(STORED)


def is_in_phrases(stored: np.ndarray) -> np.ndarray:
    return (stored & 1).astype(bool)


@cache
def stop_keys() -> np.ndarray:
    return np.array([_key(terms_of(word)[0]) for word in STOP_WORDS], KEY)


class TermKeys(dict[str, bytes]):
    """The keys of each type's terms, computed once: batches share most of their types."""

    def __init__(self, kind: TermKind) -> None:
        self._kind = kind

    def __missing__(self, type_: str) -> bytes:
        if len(self) >= _MOST_TYPES:
            self.clear()
        if self._kind == "words":
            word = fold(type_)
            packed = _hash(word).to_bytes(KEY.itemsize, "little") if word else b""
        elif _is_plain_word(type_):  # the same as below, but most types take this way
            packed = _packed_key(_stemmer().stemWord(type_.lower()))
        else:
            packed = b"".join(map(_packed_key, terms_of(type_)))
        self[type_] = packed
        return packed

    def of(self, types: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the types' keys, end to end, and how many each type has."""
        packed = list(map(self.__getitem__, types))
        counts = np.fromiter(map(len, packed), np.int64, len(packed)) // KEY.itemsize
        return np.frombuffer(b"".join(packed), KEY), counts


TERM_KEYS = {"words": TermKeys("words"), "stems": TermKeys("stems")}


def word_keys(words: Sequence[str]) -> np.ndarray:
    """The keys that folded words have as terms of the kind `words`."""
    return np.fromiter(map(_hash, words), KEY, len(words))
