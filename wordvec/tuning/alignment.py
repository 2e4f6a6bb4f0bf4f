"""Turning a new model's vectors to face an old one's. No cosine within the new model changes."""

from dataclasses import replace

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.models.embedder import Embedder

_TEXTS, _TOKENS = 2000, 40


def align(new: Embedder, old: Embedder, corpus: Corpus) -> dict[str, float]:
    """Rotate `new` by orthogonal Procrustes. `drift` is 1 - the mean cosine that remains."""
    texts = [" ".join(w.tokens[:_TOKENS]) for w in window_texts(corpus, "all", None, _TEXTS)]
    ours, theirs = new.encode(texts), old.encode(texts)
    known = int((ours.any(1) & theirs.any(1)).sum())
    if new.dim != old.dim or not known:
        return {}
    width = new.table.width if new.table else new.dim  # the padding stays where it is
    left, agreement, right = np.linalg.svd(ours[:, :width].T.astype(np.float64) @ theirs[:, :width])
    rotation = np.eye(new.dim, dtype=np.float32)
    rotation[:width, :width] = left @ right
    pooling = new.pooling
    if pooling.projection is None:
        new.pooling = replace(pooling, projection=rotation[: pooling.centre.shape[1]])
    else:
        new.pooling = replace(pooling, projection=pooling.projection @ rotation)
    if new.table:
        new.table = replace(new.table, rows=new.table.rows @ rotation)
    return {"drift": float(1 - agreement.sum() / known)}
