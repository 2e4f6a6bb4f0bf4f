"""The search terms of several texts, and how much each of them counts in its text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wordvec.corpus.windows import Windows, offsets_of, spread
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import TERM_KEYS, stored_half

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAD_TERMS = 16
_LEAD = np.append(np.exp(-np.arange(8 * _LEAD_TERMS) / _LEAD_TERMS), 0).astype(np.float32)


class TermRuns(NamedTuple):
    keys: np.ndarray
    """Of the distinct terms, sorted."""
    runs: Windows
    """Each text's terms in their order, as indices into `keys`."""

    @classmethod
    def of(cls, types: Sequence[str], windows: Windows, kind: TermKind) -> "TermRuns":
        """From windows of indices into `types`."""
        type_keys, type_counts = TERM_KEYS[kind].of(types)
        keys, type_terms = np.unique(type_keys, return_inverse=True)
        counts = type_counts[windows.tokens]
        terms = type_terms.astype(np.int32)[spread(offsets_of(type_counts)[windows.tokens], counts)]
        return cls(keys, Windows(terms, offsets_of(counts)[windows.bounds]))

    def stored(self) -> Windows:
        """Each text's terms as a collection stores them."""
        return self.runs.with_tokens(stored_half(self.keys)[self.runs.tokens])


def positions_in(runs: Windows) -> np.ndarray:
    """How far into its run each term stands."""
    return spread(np.zeros(len(runs), np.int64), runs.lengths)


def lead_counts(positions: np.ndarray, lead: float) -> np.ndarray:
    """A text begins with its title or its point, so its first term counts `1 + lead` times."""
    return 1 + np.float32(lead) * _LEAD.take(positions, mode="clip")


def lead_lengths(lengths: np.ndarray, lead: float) -> np.ndarray:
    """The sum of `lead_counts` over texts with these numbers of terms."""
    extra = np.append(0, np.cumsum(_LEAD)).take(lengths, mode="clip")
    return (lengths + lead * extra).astype(np.float32)


def count_terms(runs: Windows, terms: int, lead: float = 0) -> "csr_array":
    """(texts, terms), with each row's columns in rising order."""
    return summed_counts(runs, lead_counts(positions_in(runs), lead), terms)


def summed_counts(runs: Windows, values: np.ndarray, terms: int) -> "csr_array":
    """The same, where each occurrence counts as its value."""
    from scipy.sparse import csr_array

    # Two transpositions sort the columns, in less time than a sort of each row takes.
    counts = csr_array((values, runs.tokens, runs.bounds), (len(runs), terms)).tocsc()
    counts.sum_duplicates()
    return counts.tocsr()


def saturated(counts: np.ndarray, saturation: float) -> np.ndarray:
    """As in BM25: 1 stays 1, and no count gives more than `1 + saturation`."""
    if saturation == np.inf:
        return counts
    return counts * np.float32(saturation + 1) / (counts + np.float32(saturation))


def rarity(texts_with_term: np.ndarray, texts: int) -> np.ndarray:
    """BM25's inverse document frequency, in Lucene's form."""
    return np.log1p((texts - texts_with_term + 0.5) / (texts_with_term + 0.5))
