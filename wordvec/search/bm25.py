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
from wordvec.text.terms import STOP_WEIGHT, is_in_phrases, stop_keys, stored_half

K1, B = 1.5, 0.75
"""BM25's usual constants."""

_PHRASE_WEIGHTS = {"words": 0, "stems": 0.2}
_STOP_WEIGHTS = {"words": 1, "stems": STOP_WEIGHT}


class Bm25:
    def __init__(self, postings: Postings, kind: TermKind) -> None:
        self._postings, self._kind = postings, kind
        lengths = postings.lengths
        mean = max(1e-9, float(lengths.sum(dtype=np.float64)) / max(1, len(lengths)))
        self._half_counts = K1 * (1 - B + B * lengths / np.float32(mean))
        """For each row, the count at which a term gives half of what it can."""
        self._stop_terms = set(stored_half(stop_keys()).tolist())

    def scores(self, terms: np.ndarray, necessity: np.ndarray) -> np.ndarray:
        """For a query's stored terms in their order, each with a factor on its weight."""
        distinct, firsts, numbers, repeats = np.unique(terms, True, True, True)
        found, factors = self._postings.find(distinct), necessity[firsts]
        scores = np.zeros(len(self._half_counts), np.float32)
        for number, term in enumerate(distinct.tolist()):
            weight = _STOP_WEIGHTS[self._kind] if term in self._stop_terms else 1
            self._add(scores, *found.rows(number), weight * repeats[number] * factors[number])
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
