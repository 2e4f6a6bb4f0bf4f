"""BM25 of a query's terms in every row, in Lucene's form.

With stems, three things are added that each help on nearly every collection tried: a row's first
terms count more, two neighbouring terms of the query count again where they are neighbours in the
row, and stop words count less.
"""

from itertools import pairwise

import numpy as np

from wordvec.collection.inverted import LEAD
from wordvec.models.term_runs import lead_counts, rarity
from wordvec.search.postings import Postings
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import is_in_phrases

K1, B = 1.5, 0.75
"""BM25's usual constants."""

_PHRASE_WEIGHTS = {"words": 0, "stems": 0.2}


class Bm25:
    def __init__(self, postings: Postings, kind: TermKind) -> None:
        self._postings, self._kind = postings, kind
        lengths = postings.lengths
        mean = max(1e-9, float(lengths.sum(dtype=np.float64)) / max(1, len(lengths)))
        self._half_counts = K1 * (1 - B + B * lengths / np.float32(mean))
        """For each row, the count at which a term gives half of what it can."""

    def scores(self, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For a query's stored terms in their order, each with its weight."""
        distinct, firsts, numbers, repeats = np.unique(terms, True, True, True)
        found, factors = self._postings.find(distinct), weights[firsts]
        scores = np.zeros(len(self._half_counts), np.float32)
        for number, weight in enumerate(repeats * factors):
            self._add(scores, *found.rows(number), weight)
        if phrase_weight := _PHRASE_WEIGHTS[self._kind]:
            for first, second in pairwise(numbers[is_in_phrases(terms)].tolist()):
                rows, positions = found.phrases(first, second)
                starts = np.flatnonzero(np.diff(rows, prepend=-1))
                counts = np.add.reduceat(lead_counts(positions, LEAD[self._kind]), starts)
                weight = phrase_weight * min(factors[first], factors[second])
                self._add(scores, rows[starts], counts, weight)
        return scores

    def _add(self, scores: np.ndarray, rows: np.ndarray, counts: np.ndarray, weight: float) -> None:
        gains = counts / (counts + self._half_counts.take(rows))
        gains *= np.float32(weight * rarity(np.array(len(rows)), len(scores)))
        np.add.at(scores, rows, gains)
