"""What a user's pairs teach BM25: how much an answer needs each word of its query.

People type words, such as "how" or the product's name, that answers seldom hold. With `usual` the
share of all query terms that their answers hold:

    necessity(t) = (answers that hold t + PRIOR * usual) / (queries that hold t + PRIOR) / usual
"""

import numpy as np

from wordvec.models.term_runs import count_terms
from wordvec.tuning.contrastive import Pairs

_PRIOR = 3  # imagined queries, which keep a term that few queries hold near 1


def necessity(pairs: Pairs, terms: int) -> np.ndarray | None:
    """`None` if no answer shares a term with its query, as between two languages."""
    in_query, in_answer = (count_terms(runs, terms).astype(bool) for runs in pairs)
    asked, answered = in_query.sum(0), in_query.multiply(in_answer).sum(0)
    if not answered.any():
        return None
    usual = answered.sum() / asked.sum()
    return ((answered + _PRIOR * usual) / (asked + _PRIOR) / usual).astype(np.float32)
