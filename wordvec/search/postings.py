"""Where terms occur, from the inverted indexes of all segments."""

import numpy as np

from wordvec.corpus.windows import find_rows, offsets_of
from wordvec.search.rows import Rows

_Lists = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Of one segment: each term's bounds, and the numbers and values of its entries."""


class Postings:
    def __init__(self, rows: Rows) -> None:
        self.indexes = [segment.inverted for segment in rows.segments]
        self.first_rows = rows.bounds
        self.first_places = offsets_of(np.array([i.first_places[-1] for i in self.indexes]))
        """Of each segment, when places are counted through all of them."""
        self.row_places = np.concatenate(
            [
                i.first_places[:-1] + first
                for i, first in zip(self.indexes, self.first_places, strict=False)
            ]
        )
        """Each row's first place."""
        self.lengths = np.concatenate([index.lengths for index in self.indexes])

    def find(self, terms: np.ndarray) -> "FoundTerms":
        return FoundTerms(self, terms)


class FoundTerms:
    """Some stored terms, looked up once. The methods take a term's index among them."""

    def __init__(self, postings: Postings, terms: np.ndarray) -> None:
        self._postings = postings
        self._spans = [
            (index.terms.searchsorted(terms), index.terms.searchsorted(terms, "right"))
            for index in postings.indexes
        ]
        self.row_counts = np.zeros(len(terms), np.int64)
        """How many rows hold each."""
        for index, (low, high) in zip(postings.indexes, self._spans, strict=True):
            self.row_counts += index.row_bounds[high] - index.row_bounds[low]

    def rows(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that hold a term, in order, and its count in each."""
        lists = [(i.row_bounds, i.rows, i.counts) for i in self._postings.indexes]
        return self._joined(term, lists, self._postings.first_rows)

    def phrases(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """Where one term is followed by the other: the rows, in order, and the positions there."""
        (before, positions), (after, _) = self._places(first), self._places(second)
        found = _matches(before, after - 1)
        return self._postings.row_places.searchsorted(before[found], "right") - 1, positions[found]

    def _places(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        lists = [(i.place_bounds, i.places, i.positions) for i in self._postings.indexes]
        return self._joined(term, lists, self._postings.first_places)

    def _joined(
        self, term: int, lists: list[_Lists], firsts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A term's entries in all segments. Each segment's numbers start from its first."""
        numbers, values = [], []
        for (low, high), (bounds, own_numbers, own_values), first in zip(
            self._spans, lists, firsts[:-1], strict=True
        ):
            span = slice(bounds[low[term]], bounds[high[term]])  # empty if it lacks the term
            numbers.append(own_numbers[span] + first)
            values.append(own_values[span])
        return np.concatenate(numbers), np.concatenate(values)


def _matches(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The indices of the values that are among the others. Both are sorted and distinct."""
    if len(others) < len(values):  # the shorter is looked up in the longer
        found = find_rows(values, others)
        return found[found >= 0]
    return np.flatnonzero(find_rows(others, values) >= 0)
