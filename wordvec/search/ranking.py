"""Exact search over all rows, by cosine alone or fused with BM25."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from wordvec.collection.collection import Collection
from wordvec.corpus.windows import offsets_of
from wordvec.models.embedder import Embedder
from wordvec.search.bm25 import Bm25
from wordvec.search.fusion import SMOOTHED_ROWS, fuse, smoothed
from wordvec.search.hits import Hit, read_rows
from wordvec.search.postings import Postings
from wordvec.search.rows import Rows, StoredRows
from wordvec.search.settings import SearchSettings
from wordvec.search.typos import respellings
from wordvec.text.terms import TERM_KEYS, stored_half

NO_MATCH = -np.inf
"""The score of a row that is no hit."""


class Query(NamedTuple):
    text: str
    """With its typos mended."""
    terms: np.ndarray
    encoded: str
    """Also without the words that nothing holds. Their random vectors would only be noise."""
    is_understood: bool
    """Whether the model knows any of its words. If not, only rows that hold one can match."""


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    best = np.sort(np.argpartition(-scores, min(top, len(scores)) - 1)[:top])
    best = best[scores[best] > NO_MATCH]
    return best[np.argsort(-scores[best], kind="stable")]


class Ranker:
    """Scores rows for some queries. It reads the rows' terms once for all of them."""

    def __init__(self, rows: Rows, embedder: Embedder, texts: Sequence[str]) -> None:
        self._rows, self._embedder = rows, embedder
        self._kind = embedder.model.manifest.terms
        types = embedder.tokenizer.tokenize(texts).types
        unknown = list(compress(types, ~embedder.knows(types))) if self._kind == "stems" else []
        choices = {word: respellings(word) for word in unknown}
        spellings = [*types, *(other for others in choices.values() for other in others)]
        keys = TERM_KEYS[self._kind].of(spellings)[0]
        self._postings = Postings(rows.terms(), stored_half(keys))
        factors = embedder.table.necessity_of(keys) if embedder.table else np.ones(len(keys))
        necessity = dict(zip(stored_half(keys).tolist(), factors.tolist(), strict=True))
        self._bm25 = Bm25(self._postings, self._kind, necessity)
        self._mended = {
            word: better
            for word, others in choices.items()
            if others and (better := self._likeliest(word, others))
        }
        self._unmatched = {word: "" for word in unknown if self._is_unmatched(word)}
        self.queries = list(map(self._query, texts))
        self._vectors = embedder.encode(query.encoded for query in self.queries)

    def _is_unmatched(self, word: str) -> bool:
        keys = TERM_KEYS[self._kind].of([word])[0]
        return len(keys) > 0 and not self._postings.counts(stored_half(keys)).any()

    def _likeliest(self, word: str, others: list[str]) -> str | None:
        """For a word that no row holds, the respelling that the rows hold most often."""
        keys, counts = TERM_KEYS[self._kind].of([word, *others])
        occurrences = self._postings.counts(stored_half(keys[offsets_of(counts)[:-1]]))
        if occurrences[0] or not occurrences.any():
            return None
        best = [o for o, n in zip(others, occurrences[1:], strict=True) if n == occurrences.max()]
        return best[int(self._embedder.pooling.look_up(best, 0)[0].argmax())]  # a real spelling

    def _query(self, typed: str) -> Query:
        embedder = self._embedder
        text = self._replaced(typed, self._mended)
        units = embedder.units_of([text])
        if self._kind == "stems":
            is_understood = embedder.knows(units.tokens.types).any()
        else:  # such a model gives an unknown word no vector
            is_understood = embedder.encode([text]).any()
        terms = embedder.terms_of(units).stored().tokens
        return Query(text, terms, self._replaced(text, self._unmatched), bool(is_understood))

    def _replaced(self, text: str, words: dict[str, str]) -> str:
        tokens = self._embedder.tokenizer.tokenize([text])
        pieces, done = [], 0
        for id_, start, end in zip(tokens.ids, tokens.starts, tokens.ends, strict=True):
            if tokens.types[id_] in words:
                pieces += [text[done:start], words[tokens.types[id_]] or " "]
                done = end
        return "".join([*pieces, text[done:]])

    def scores(self, number: int, *, hybrid: bool) -> np.ndarray:
        """Of every row, for the query with that number."""
        query, table = self.queries[number], self._embedder.table
        scores = self._rows.cosines(self._vectors[number])
        if query.is_understood and not hybrid:
            return scores
        bm25 = self._bm25.scores(query.terms)
        cosine_weight = table.cosine_weight if table else 0
        if hybrid:
            scores = fuse(scores, bm25, cosine_weight)
        if not query.is_understood:
            return np.where(bm25 > 0, scores, NO_MATCH)
        has_neighbours = len(scores) > 8 * SMOOTHED_ROWS  # few rows have no true ones
        if table and cosine_weight and has_neighbours:
            best = best_first(scores, SMOOTHED_ROWS)
            scores[best] = smoothed(scores[best], self._rows.vectors(best)[:, : table.width])
        return scores


class Found(NamedTuple):
    hits: list[Hit]
    query: str
    """What was searched for: the query with its typos mended."""


def search(
    collection: Collection, embedder: Embedder, query: str, settings: SearchSettings
) -> Found:
    """The best rows. Memory holds one row group and a few numbers for each row."""
    if not collection.manifest.counts.rows:
        return Found([], query)
    ranker = Ranker(StoredRows(collection), embedder, [query])
    scores = ranker.scores(0, hybrid=settings.hybrid)
    best = best_first(scores, settings.top)
    rows = read_rows(collection, best)
    hits = [Hit(rows[row].pop("id"), float(scores[row]), rows[row]) for row in best.tolist()]
    return Found(hits, ranker.queries[0].text)
