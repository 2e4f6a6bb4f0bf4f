"""BM25 of a query's terms in every row."""

from collections.abc import Sequence

import numpy as np

from wordvec.collection.collection import Collection
from wordvec.corpus.windows import from_binary
from wordvec.text.terms import TERM, term_hashes

K1, B = 1.5, 0.75
"""BM25's usual constants."""


def bm25_scores(collection: Collection, query_tokens: Sequence[str]) -> np.ndarray:
    """Lucene's form, from the rows' stored words."""
    hashes = term_hashes(query_tokens)
    wanted, repeats = np.unique(hashes[hashes > 0], return_counts=True)
    lengths, matches, first_row = [], [], 0
    for column in collection.terms():
        terms, bounds = from_binary(column, TERM)
        at = np.flatnonzero(np.isin(terms, wanted))
        rows = first_row + np.searchsorted(bounds, at, "right") - 1
        pairs = rows * len(wanted) + np.searchsorted(wanted, terms[at])
        matches.append(np.unique(pairs, return_counts=True))
        lengths.append(np.diff(bounds).astype(np.float32))
        first_row += len(column)
    length = np.concatenate(lengths)
    pairs, frequency = map(np.concatenate, zip(*matches, strict=True))
    row, term = np.divmod(pairs, max(1, len(wanted)))
    with_term = np.bincount(term, minlength=len(wanted))
    rarity = repeats * np.log1p((len(length) - with_term + 0.5) / (with_term + 0.5))
    saturation = frequency / (frequency + K1 * (1 - B + B * length[row] / length.mean()))
    return np.bincount(row, rarity[term] * saturation, len(length)).astype(np.float32)
