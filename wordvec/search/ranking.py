"""Exact search that streams over a collection, by cosine alone or fused with BM25."""

import numpy as np

from wordvec.collection.collection import Collection
from wordvec.errors import UserError
from wordvec.models.embedder import Embedder
from wordvec.search.bm25 import bm25_scores
from wordvec.search.cosine import cosines
from wordvec.search.fusion import fuse
from wordvec.search.hits import Hit, read_rows
from wordvec.search.settings import SearchSettings


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    best = np.sort(np.argpartition(-scores, min(top, len(scores)) - 1)[:top])
    return best[np.argsort(-scores[best], kind="stable")]


def search(
    collection: Collection, embedder: Embedder, query: str, settings: SearchSettings
) -> list[Hit]:
    """The best rows. Memory holds one row group and a few numbers for each row."""
    if not collection.manifest.counts.rows:
        return []
    vector = embedder.encode([query])[0]
    scores = cosines(collection, vector)
    bm25 = bm25_scores(collection, embedder.tokenize(query)) if settings.hybrid else None
    if not vector.any() and (bm25 is None or not bm25.any()):
        raise UserError(f"the query {query!r} has no word that the model knows.")
    if bm25 is not None:
        scores = fuse(scores, bm25)
    best = best_first(scores, settings.top)
    rows = read_rows(collection, best)
    return [Hit(rows[row].pop("id"), float(scores[row]), rows[row]) for row in best.tolist()]
