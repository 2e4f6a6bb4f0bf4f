"""BM25 of a query's terms in every row, in Lucene's form.

With stems, three things are added that each help on nearly every collection tried: a row's first
terms count more, two neighbouring terms of the query count again where they are neighbours in the
row, and stop words count less.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordvec.models.term_runs import lead_counts, lead_lengths, rarity
from wordvec.search.postings import Occurrences, Postings
from wordvec.storage.token_rules import TermKind
from wordvec.text.terms import STOP_WEIGHT, is_in_phrases, stop_keys, stored_half

K1, B = 1.5, 0.75
"""BM25's usual constants."""


class _Weights(NamedTuple):
    lead: float
    phrase: float
    stop_word: float


_WEIGHTS = {"words": _Weights(0, 0, 1), "stems": _Weights(3, 0.2, STOP_WEIGHT)}


class Bm25:
    def __init__(self, postings: Postings, kind: TermKind, necessity: Mapping[int, float]) -> None:
        """`necessity` has a factor for some stored terms."""
        self._necessity = necessity
        self._postings, self._weights = postings, _WEIGHTS[kind]
        lengths = lead_lengths(postings.lengths, self._weights.lead)
        self._half_counts = K1 * (1 - B + B * lengths / max(lengths.mean(), np.float32(1e-9)))
        """For each row, the count at which a term gives half of what it can."""
        self._stop_terms = set(stored_half(stop_keys()).tolist())

    def scores(self, query: np.ndarray) -> np.ndarray:
        """`query` holds stored terms, in their order."""
        postings, weights, necessity = self._postings, self._weights, self._necessity.get
        scores = np.zeros(len(postings.lengths), np.float32)
        for term, repeats in Counter(query.tolist()).items():
            weight = weights.stop_word if term in self._stop_terms else 1
            self._add(scores, postings.of(term), repeats * weight * necessity(term, 1))
        if weights.phrase:
            for first, second in pairwise(query[is_in_phrases(query)].tolist()):
                weight = weights.phrase * min(necessity(first, 1), necessity(second, 1))
                self._add(scores, postings.of_phrase(first, second), weight)
        return scores

    def _add(self, scores: np.ndarray, found: Occurrences, weight: float) -> None:
        if len(found.rows):
            firsts = np.flatnonzero(np.diff(found.rows, prepend=-1))
            rows = found.rows[firsts]
            counts = np.add.reduceat(lead_counts(found.positions, self._weights.lead), firsts)
            weight *= float(rarity(np.array(len(rows)), len(scores)))
            scores[rows] += weight * counts / (counts + self._half_counts[rows])
