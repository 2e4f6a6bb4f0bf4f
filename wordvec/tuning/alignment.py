"""Bringing a new model's vectors near an old one's."""

from dataclasses import replace

import numpy as np

from wordvec.cbow.vectors import unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.corpus.windows import find_rows
from wordvec.models.embedder import Embedder
from wordvec.models.term_table import TermTable
from wordvec.storage.model_folder import ModelFolder

_TEXTS, _TOKENS = 2000, 40


def align(
    new: Embedder, old: Embedder, corpus: Corpus, *, blends: bool = False
) -> dict[str, float]:
    """Rotate `new` by orthogonal Procrustes, which changes no cosine within it.

    With `blends`, the two tables are then averaged. `drift` is 1 - the mean cosine that remains.
    """
    texts = [" ".join(w.tokens[:_TOKENS]) for w in window_texts(corpus, "all", None, _TEXTS)]
    ours, theirs = new.encode(texts), old.encode(texts)
    known = int((ours.any(1) & theirs.any(1)).sum())
    if new.dim != old.dim or not known:
        return {}
    width = new.table.width if new.table else new.dim  # the padding stays where it is
    left, _, right = np.linalg.svd(ours[:, :width].T.astype(np.float64) @ theirs[:, :width])
    rotation = np.eye(new.dim, dtype=np.float32)
    rotation[:width, :width] = left @ right
    pooling = new.pooling
    if pooling.projection is None:
        new.pooling = replace(pooling, projection=rotation[: pooling.centre.shape[1]])
    else:
        new.pooling = replace(pooling, projection=pooling.projection @ rotation)
    if new.table:
        new.table = replace(new.table, rows=new.table.rows @ rotation)
    if blends and new.table and old.table and _are_tuned_alike(new.model, old.model):
        new.table = _blended(new.table, old.table)
    return {"drift": float(1 - (new.encode(texts) * theirs).sum(dtype=np.float64) / known)}


def _are_tuned_alike(*models: ModelFolder) -> bool:
    """Else the old table would dilute what the new one is meant to learn."""
    new, old = (
        [m.terms, *(m.tuning and m.tuning.settings.get(name) for name in ("teacher", "pairs"))]
        for m in (model.manifest for model in models)
    )
    return new == old


def _blended(new: TermTable, old: TermTable) -> TermTable:
    """A term of both points midway between its two rows, and keeps its new weight.

    Two tunings on the same text differ by chance, by about 2% in nDCG@10. Their mean has less of
    that chance in it, and searches better than either.
    """
    found = find_rows(old.keys, new.keys)
    shared, rows = found >= 0, new.rows.copy()
    midway = unit_length(unit_length(rows[shared]) + unit_length(old.rows[found[shared]]))
    rows[shared] = midway * np.linalg.norm(rows[shared], axis=1, keepdims=True)
    return replace(new, rows=rows)
