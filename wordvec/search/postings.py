"""Where terms occur, from the inverted indexes of all segments."""

from collections.abc import Iterator

import numpy as np

from wordvec.collection.inverted import Inverted
from wordvec.corpus.windows import offsets_of
from wordvec.search.rows import Rows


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
        rows, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
        for segment, index, entry in self._entries(term):
            span = slice(index.row_bounds[entry], index.row_bounds[entry + 1])
            rows.append(index.rows[span] + self._postings.first_rows[segment])
            counts.append(index.counts[span])
        return np.concatenate(rows), np.concatenate(counts)

    def phrases(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """Where one term is followed by the other: the rows, in order, and the positions there."""
        (before, positions), (after, _) = self._places(first), self._places(second)
        found = _matches(before, after - 1)
        return self._postings.row_places.searchsorted(before[found], "right") - 1, positions[found]

    def _places(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        places, positions = [np.zeros(0, np.int64)], [np.zeros(0, np.uint8)]
        for segment, index, entry in self._entries(term):
            span = slice(index.place_bounds[entry], index.place_bounds[entry + 1])
            places.append(index.places[span] + self._postings.first_places[segment])
            positions.append(index.positions[span])
        return np.concatenate(places), np.concatenate(positions)

    def _entries(self, term: int) -> Iterator[tuple[int, Inverted, int]]:
        """Each segment that has the term: its number, its index, and the term's number there."""
        for segment, (low, high) in enumerate(self._spans):
            if low[term] < high[term]:
                yield segment, self._postings.indexes[segment], int(low[term])


def _matches(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The indices of the values that are among the others. Both are sorted and distinct."""
    if len(others) < len(values):  # the shorter is looked up in the longer
        found = values.searchsorted(others)
        return found[values.take(found, mode="clip") == others]
    return np.flatnonzero(others.take(others.searchsorted(values), mode="clip") == values)
