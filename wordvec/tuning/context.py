"""Adding ELMo's context to a table: a projection from its layers into the table's space.

It is fitted by ridge regression, so that a text's context points where its terms point.
"""

from dataclasses import replace

import numpy as np

from wordvec.cbow.vectors import unit_length
from wordvec.corpus.windows import Windows
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import Pooling
from wordvec.models.term_table import TermTable
from wordvec.tuning.sample import Texts

CONTEXT_SHARE = 0.2

_TOKENS = 100_000
_RIDGE = 0.01


def fitted_context(embedder: Embedder, table: TermTable, sample: Texts) -> Pooling:
    """Each sentence of the sample's beginning is one example."""
    sentences = sample.windows.starting_in(0, _TOKENS).sentences()
    used, ids = np.unique(sentences.tokens, return_inverse=True)
    ends = np.zeros(len(ids), bool)
    texts = Texts([sample.types[at] for at in used.tolist()], Windows(ids, sentences.bounds, ends))
    contexts = unit_length(embedder.contexts(texts.types, texts.windows)).astype(np.float64)
    targets = unit_length(table.sums(texts.terms, are_queries=True))
    gram = contexts.T @ contexts
    gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
    projection = np.linalg.solve(gram, contexts.T @ (targets - targets.mean(0)))
    return replace(embedder.pooling, projection=projection.astype(np.float32))
