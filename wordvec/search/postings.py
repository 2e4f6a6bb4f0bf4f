"""Where some terms occur in a collection's rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wordvec.corpus.subset import is_among
from wordvec.corpus.windows import Windows
from wordvec.text.terms import STORED, is_in_phrases

_FILTER_SIZE = 1 << 20


class Occurrences(NamedTuple):
    """In the collection's order."""

    rows: np.ndarray
    positions: np.ndarray
    """Within the row."""
    phrase_places: np.ndarray
    """Terms that follow one another in a phrase have consecutive places."""


class Postings:
    """One pass over the rows' terms keeps the occurrences of the wanted ones."""

    def __init__(self, blocks: Iterable[Windows], wanted: np.ndarray) -> None:
        """`blocks` hold each row's stored terms."""
        might_be_wanted = np.zeros(_FILTER_SIZE, bool)
        might_be_wanted[wanted % _FILTER_SIZE] = True
        terms, lengths, found = [np.zeros(0, STORED)], [], []
        first_row = first_place = 0
        for block in blocks:
            at = np.flatnonzero(might_be_wanted[block.tokens % _FILTER_SIZE])
            rows = np.searchsorted(block.bounds, at, "right") - 1
            places = np.cumsum(is_in_phrases(block.tokens), dtype=np.int32)[at] + rows
            found.append((first_row + rows, at - block.bounds[rows], first_place + places))
            terms.append(block.tokens[at])
            lengths.append(block.lengths.astype(np.int32))
            first_row += len(block)
            first_place += len(block.tokens) + len(block)
        self.lengths = np.concatenate(lengths)
        """Each row's number of terms."""
        self._terms = np.concatenate(terms)
        order = np.argsort(self._terms, kind="stable")
        self._terms = self._terms[order]
        self._columns = [np.concatenate(column)[order] for column in zip(*found, strict=True)]

    def counts(self, terms: np.ndarray) -> np.ndarray:
        """How often each of these wanted terms occurs."""
        return self._terms.searchsorted(terms, "right") - self._terms.searchsorted(terms)

    def of(self, term: int) -> Occurrences:
        wanted = np.array(term, STORED)
        span = slice(self._terms.searchsorted(wanted), self._terms.searchsorted(wanted, "right"))
        return Occurrences(*(column[span] for column in self._columns))

    def of_phrase(self, first: int, second: int) -> Occurrences:
        before, after = self.of(first), self.of(second)
        follows = is_among(before.phrase_places + 1, after.phrase_places)
        return Occurrences(*(column[follows] for column in before))
