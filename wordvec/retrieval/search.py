"""Exact search that streams over a collection, by cosine alone or fused with BM25."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.corpus.windows import from_binary, offsets_of
from wordvec.errors import UserError
from wordvec.retrieval.collection import Collection
from wordvec.retrieval.embedder import Embedder
from wordvec.retrieval.rows import TERM, term_hashes
from wordvec.retrieval.settings import OWN_COLUMNS, SearchSettings
from wordvec.storage.tables import arrow_of, open_parquet, read_schema, read_table

K1, B = 1.5, 0.75
"""BM25's usual constants."""
_COSINE_WEIGHTS = (0.5, 3)  # the least and the most
_EXCERPT = 200


class Hit(NamedTuple):
    id: str
    score: float
    columns: dict[str, Any]
    """The row's other columns: its place in the document, and those that were kept."""

    @property
    def excerpt(self) -> str:
        """The start of the kept columns' text, on one line."""
        kept = (value for name, value in self.columns.items() if name not in OWN_COLUMNS)
        text = " | ".join(str(value)[:400] for value in kept if value is not None)
        line = " ".join(text.split())
        return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…"

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id} | self.columns | {"score": self.score}


def fuse(cosines: np.ndarray, bm25: np.ndarray) -> np.ndarray:
    """A weighted sum of both scores' z-values over all rows (the last axis).

    BM25 leads where it is sure: the further its best is above its tenth, the less cosines count.
    """

    def z(scores: np.ndarray) -> np.ndarray:
        spread = np.maximum(scores.std(-1, keepdims=True), 1e-9)
        return (scores - scores.mean(-1, keepdims=True)) / spread

    place = -min(10, bm25.shape[-1])
    tenth, best = np.partition(bm25, place)[..., place, None], bm25.max(-1, keepdims=True)
    doubt = (tenth / np.maximum(best, 1e-9)) ** 2
    return np.maximum(_COSINE_WEIGHTS[0], _COSINE_WEIGHTS[1] * doubt) * z(cosines) + z(bm25)


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    best = np.sort(np.argpartition(-scores, min(top, len(scores)) - 1)[:top])
    return best[np.argsort(-scores[best], kind="stable")]


def _columns(collection: Collection, name: str) -> Iterator[pa.Array]:
    """One column, a row group at a time."""
    for part in collection.manifest.parts:
        path = collection.terms_path(part) if name == "terms" else collection.vectors_path(part)
        with open_parquet(path) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, [name])[name].combine_chunks()


def _cosines(collection: Collection, query: np.ndarray) -> np.ndarray:
    blocks = (
        np.from_dlpack(rows.flatten()).reshape(-1, len(query))
        for rows in _columns(collection, "embedding")
    )
    return np.concatenate([block @ query for block in blocks])


def bm25_scores(collection: Collection, query_tokens: Sequence[str]) -> np.ndarray:
    """Lucene's form, from the rows' stored words."""
    hashes = term_hashes(query_tokens)
    wanted, repeats = np.unique(hashes[hashes > 0], return_counts=True)
    lengths, matches, first_row = [], [], 0
    for column in _columns(collection, "terms"):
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


def _fetch(collection: Collection, rows: np.ndarray) -> dict[int, dict[str, Any]]:
    parts = collection.manifest.parts
    edges = offsets_of(np.array([part.rows for part in parts]))
    owners = np.searchsorted(edges, rows, "right") - 1
    found: dict[int, dict[str, Any]] = {}
    for owner in set(owners.tolist()):
        path, here = collection.vectors_path(parts[owner]), rows[owners == owner]
        table = read_table(path, [name for name in read_schema(path).names if name != "embedding"])
        found |= zip(
            here.tolist(), table.take(arrow_of(here - edges[owner])).to_pylist(), strict=True
        )
    return found


def search(
    collection: Collection, embedder: Embedder, query: str, settings: SearchSettings
) -> list[Hit]:
    """The best rows. Memory holds one row group and a few numbers for each row."""
    if not collection.manifest.counts.rows:
        return []
    vector = embedder.encode([query])[0]
    scores = _cosines(collection, vector)
    bm25 = bm25_scores(collection, embedder.tokenize(query)) if settings.hybrid else None
    if not vector.any() and (bm25 is None or not bm25.any()):
        raise UserError(f"the query {query!r} has no word that the model knows.")
    if bm25 is not None:
        scores = fuse(scores, bm25)
    best = best_first(scores, settings.top)
    rows = _fetch(collection, best)
    return [Hit(rows[row].pop("id"), float(scores[row]), rows[row]) for row in best.tolist()]
