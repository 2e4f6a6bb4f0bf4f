"""An inverted index of some rows: for each term, the rows that hold it, and where they do."""

from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import Windows, offsets_of
from wordvec.models.term_runs import lead_counts, lead_lengths, positions_in
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import STORED, is_in_phrases

LEAD = {"words": 0, "stems": 3}
"""How much more a row's first term counts in BM25. Stored counts include it."""

_LAST_POSITION = 255  # the lead has faded long before


class Inverted(NamedTuple):
    terms: np.ndarray
    """The distinct stored terms, sorted."""
    row_bounds: np.ndarray
    """Term `i` has the entries `row_bounds[i]:row_bounds[i + 1]` of `rows` and `counts`."""
    rows: np.ndarray
    counts: np.ndarray
    place_bounds: np.ndarray
    """The same for `places` and `positions`. Only terms that make phrases have entries."""
    places: np.ndarray
    """One for each occurrence. Terms that follow one another in a phrase have consecutive ones."""
    positions: np.ndarray
    """Within the row."""
    first_places: np.ndarray
    """Row `i` has the places `first_places[i]:first_places[i + 1]`."""
    lengths: np.ndarray
    """The sum of each row's counts."""

    @classmethod
    def of(cls, runs: Windows, kind: TermKind) -> "Inverted":
        """From each row's stored terms, in their order."""
        # Sorting a term and its index as one number is several times faster than `argsort`.
        packed = runs.tokens.astype(np.uint64) << np.uint64(32)
        packed |= np.arange(len(packed), dtype=np.uint64)
        packed.sort()
        terms = (packed >> np.uint64(32)).astype(STORED)
        order = (packed & np.uint64(0xFFFFFFFF)).view(np.int64)

        owners = np.arange(len(runs), dtype=np.uint32).repeat(runs.lengths)
        rows = owners[order]
        positions = np.minimum(positions_in(runs), _LAST_POSITION).astype(np.uint8)[order]
        starts_a_term = _changes(terms)
        term_starts = np.flatnonzero(starts_a_term)
        entry_starts = np.flatnonzero(starts_a_term | _changes(rows))

        makes_phrases = is_in_phrases(runs.tokens) & (kind == "stems")
        before = offsets_of(makes_phrases).astype(np.uint32)
        in_phrases = np.flatnonzero(makes_phrases[order])
        places = before[:-1] + owners  # a gap after each row, so that no phrase spans two
        return cls(
            terms=terms[term_starts],
            row_bounds=np.append(entry_starts.searchsorted(term_starts), len(entry_starts)),
            rows=rows[entry_starts],
            counts=np.add.reduceat(lead_counts(positions, LEAD[kind]), entry_starts),
            place_bounds=np.append(in_phrases.searchsorted(term_starts), len(in_phrases)),
            places=places[order[in_phrases]],
            positions=positions[in_phrases],
            first_places=before[runs.bounds] + np.arange(len(runs) + 1),
            lengths=lead_lengths(runs.lengths, LEAD[kind]),
        )

    def only(self, wanted: np.ndarray) -> "Inverted":
        """What `of` would give for the wanted rows, without sorting again."""
        row_places = np.diff(self.first_places)
        rows, entry_stays = _renumbered(self.rows, wanted)
        places, place_stays = _renumbered(self.places, wanted.repeat(row_places))
        row_bounds = _bounds_after(self.row_bounds, entry_stays)
        is_held = np.diff(row_bounds) > 0
        starts_a_term = np.append(is_held, True)
        return Inverted(
            terms=self.terms[is_held],
            row_bounds=row_bounds[starts_a_term],
            rows=rows,
            counts=self.counts[entry_stays],
            place_bounds=_bounds_after(self.place_bounds, place_stays)[starts_a_term],
            places=places,
            positions=self.positions[place_stays],
            first_places=offsets_of(row_places[wanted]),
            lengths=self.lengths[wanted],
        )


def _renumbered(numbers: np.ndarray, stays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that stay, with the gaps closed, and which of them those are."""
    gone = np.iinfo(numbers.dtype).max
    new_numbers = np.cumsum(stays, dtype=numbers.dtype) - numbers.dtype.type(1)
    new_numbers[~stays] = gone
    found = new_numbers.take(numbers)
    is_kept = found != gone
    return found[is_kept], is_kept


def _bounds_after(bounds: np.ndarray, stays: np.ndarray) -> np.ndarray:
    return bounds - np.flatnonzero(~stays).searchsorted(bounds)


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before."""
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes
