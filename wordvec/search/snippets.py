"""The passage of a text that shows best why it was found, and where the query's words are in it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import offsets_of
from wordvec.models.term_runs import rarity
from wordvec.search.postings import Postings
from wordvec.storage.token_rules import TermKind
from wordvec.text.characters import code_points, is_han, plain_codes, text_of
from wordvec.text.terms import TERM_KEYS, stop_keys, stored_half
from wordvec.text.tokenizer import Tokenizer

_WIDTH, _CHINESE_WIDTH = 240, 120  # characters
_SEARCHED_CHARACTERS = 1_000_000
_LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)
_SENTENCE_END = re.compile(r"[.!?:;] |[。！？；]")
_HAN = re.compile(r"[\u3400-\u9fff]")
_BREAK_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff])\r?\n(?=[\u3400-\u9fff])")


class Snippet(NamedTuple):
    text: str
    marks: list[tuple[int, int]]
    """The start and the end of each matched word, in code points."""


class _Match(NamedTuple):
    start: int
    end: int
    term: int


class Snippets:
    """For the hits of one query."""

    def __init__(
        self, query: str, tokenizer: Tokenizer, kind: TermKind, postings: Postings
    ) -> None:
        self._tokenizer, self._keys = tokenizer, TERM_KEYS[kind]
        self._chinese: dict[str, int] = {}
        """Chinese words are found as strings, since the text may be cut into other words."""
        terms, stop_terms = set(), set(stored_half(stop_keys()).tolist())
        for word in tokenizer.tokenize([query]).types:
            own = stored_half(self._keys.of([word])[0]).tolist()
            if not own or own[0] in stop_terms:
                continue
            if any(map(is_han, word)):
                self._chinese[_plain(word)] = own[0]
                terms.add(own[0])
            else:
                terms.update(set(own) - stop_terms)
        self._terms = np.array(sorted(terms), np.uint32)
        weights = rarity(postings.find(self._terms).row_counts, len(postings.lengths))
        self._weights = dict(zip(self._terms.tolist(), weights.tolist(), strict=True))

    def of(self, texts: Sequence[str]) -> list[Snippet]:
        lines = [_on_one_line(text[:_SEARCHED_CHARACTERS]) for text in texts]
        return [
            self._snippet(line, sorted([*matches, *self._chinese_matches(line)]))
            for line, matches in zip(lines, self._token_matches(lines), strict=True)
        ]

    def _token_matches(self, lines: list[str]) -> list[list[_Match]]:
        """The tokens that have one of the query's terms."""
        found: list[list[_Match]] = [[] for _ in lines]
        if not lines or len(self._terms) == len(self._chinese):
            return found
        tokens = self._tokenizer.tokenize(lines)
        keys, counts = self._keys.of(tokens.types)
        terms = stored_half(keys)
        matching = np.flatnonzero(np.isin(terms, self._terms))[::-1]  # a type's first term wins
        type_terms = np.full(len(counts), -1)
        type_terms[offsets_of(counts).searchsorted(matching, "right") - 1] = terms[matching]
        type_terms[np.isin(type_terms, list(self._chinese.values()))] = -1
        token_terms = type_terms[tokens.ids]
        at = np.flatnonzero(token_terms >= 0)
        owners = tokens.bounds.searchsorted(at, "right") - 1
        columns = (tokens.starts[at], tokens.ends[at], token_terms[at])
        for owner, match in zip(owners.tolist(), np.stack(columns, 1).tolist(), strict=True):
            found[owner].append(_Match(*match))
        return found

    def _chinese_matches(self, line: str) -> Iterator[_Match]:
        plain = _plain(line) if self._chinese else ""
        for word, term in self._chinese.items():
            for match in re.finditer(re.escape(word), plain):
                yield _Match(*match.span(), term)

    def _snippet(self, line: str, matches: list[_Match]) -> Snippet:
        is_chinese = 3 * len(_HAN.findall(line, 0, _WIDTH)) > min(len(line), _WIDTH)
        width = _CHINESE_WIDTH if is_chinese else _WIDTH
        context = width // 4
        first = self._richest_start(matches, width - context)
        start = _start_before(line, first, context) if len(line) > width else 0
        end = min(len(line), start + width)
        if end < len(line) and (space := line.rfind(" ", end - context // 2, end + 1)) > 0:
            end = space
        opening, closing = "…" if start else "", "…" if end < len(line) else ""
        shift = len(opening) - start
        inside = (match for match in matches if start <= match.start and match.end <= end)
        marks = _merged([(match.start + shift, match.end + shift) for match in inside])
        return Snippet(opening + line[start:end] + closing, marks)

    def _richest_start(self, matches: list[_Match], width: int) -> int:
        """Of the first stretch of this width with the weightiest set of distinct terms."""
        held: Counter[int] = Counter()
        best_start, best_weight, stop = 0, 0.0, 0
        for match in matches:
            while stop < len(matches) and matches[stop].start < match.start + width:
                held[matches[stop].term] += 1
                stop += 1
            weight = sum(self._weights[term] for term, count in held.items() if count)
            if weight > best_weight + 1e-9:
                best_start, best_weight = match.start, weight
            held[match.term] -= 1
        return best_start


def _on_one_line(text: str) -> str:
    return " ".join(_BREAK_IN_CHINESE.sub("", text).split())


def _plain(text: str) -> str:
    """In simplified characters and lower case, with every character in its place."""
    return text_of(plain_codes(code_points(text))).translate(_LOWER_CASE)


def _start_before(line: str, place: int, reach: int) -> int:
    """The start of the sentence if that is within reach, or else that of a word."""
    earliest = place - reach
    if earliest <= 0:
        return 0
    if ends := list(_SENTENCE_END.finditer(line, earliest, place)):
        return ends[-1].end()
    return line.find(" ", earliest, place) + 1 or earliest


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
