"""BM25 of a query's terms in every row, in Lucene's form.

With stems, three things are added that each help on nearly every collection tried: a row's first
terms count more, two neighbouring terms of the query count again where they are neighbours in the
row, and stop words count less.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordvec.models.term_runs import lead_counts, rarity
from wordvec.search.postings import Occurrences, Postings
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import STOP_WEIGHT, is_in_phrases, stop_keys, stored_half

K1, B = 1.5, 0.75
"""BM25's usual constants."""


class _Weights(NamedTuple):
    lead: float
    phrase: float
    stop_word: float


_WEIGHTS = {"words": _Weights(0, 0, 1), "stems": _Weights(3, 0.25, STOP_WEIGHT)}


def bm25_scores(postings: Postings, query: np.ndarray, kind: TermKind) -> np.ndarray:
    """`query` holds stored terms, in their order."""
    weights, lengths = _WEIGHTS[kind], postings.lengths
    scores = np.zeros(len(lengths), np.float32)
    mean_length = lengths.mean()

    def add(found: Occurrences, weight: float) -> None:
        if not len(found.rows):
            return
        firsts = np.flatnonzero(np.diff(found.rows, prepend=-1))
        rows = found.rows[firsts]
        counts = np.add.reduceat(lead_counts(found.positions, weights.lead), firsts)
        saturation = counts / (counts + K1 * (1 - B + B * lengths[rows] / mean_length))
        scores[rows] += weight * rarity(np.array(len(rows)), len(lengths)) * saturation

    terms, repeats = np.unique(query, return_counts=True)
    stop_terms = set(stored_half(stop_keys()).tolist())
    for term, count in zip(terms, repeats.tolist(), strict=True):
        add(postings.of(term), count * (weights.stop_word if int(term) in stop_terms else 1))
    if weights.phrase:
        for first, second in pairwise(query[is_in_phrases(query)]):
            add(postings.of_phrase(first, second), weights.phrase)
    return scores
