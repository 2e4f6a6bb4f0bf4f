"""The best documents for a query, by cosine alone or fused with BM25.

The result is that of scoring every row; see `nearest/contest.py`. With sketches, only the likely
rows take part.
"""

import numpy as np

from wordvec.cbow.vectors import unit_length
from wordvec.corpus.windows import offsets_of
from wordvec.models.embedder import Embedder
from wordvec.nearest.contest import Contest, Ranked, best_first
from wordvec.search.bm25 import Bm25
from wordvec.search.fusion import SMOOTHED_ROWS, Fusion, smoothed
from wordvec.search.postings import Postings
from wordvec.search.query import Query, QueryReader
from wordvec.search.rows import Rows

_FEW_ROWS = 256  # are scored without ceilings
_SPARSE_SHARE = 1 / 64  # and so is such a share of the rows
_WEIGHED_DOCUMENTS, _DOCUMENT_SHARE = 25, 0.25
_LIKELY_ROWS = 500
_LIKELY_ROWS_A_HIT = 10


class Ranker:
    """It changes nothing once it is made, so threads can share it."""

    def __init__(self, rows: Rows, embedder: Embedder) -> None:
        self._rows, self.postings = rows, Postings(rows)
        self.reader = QueryReader(embedder, self.postings)
        self._bm25 = Bm25(self.postings, embedder.model.manifest.terms)
        table = embedder.table
        self._cosine_weight = table.cosine_weight if table else 0
        self._width = table.width if table else rows.dim

    def rank(
        self, query: Query, top: int, *, hybrid: bool = True, allowed: np.ndarray | None = None
    ) -> Ranked:
        """Each document's best row. `allowed` says of every row whether it takes part."""
        if not len(self._rows):
            return Ranked(np.zeros(0, np.int64), np.zeros(0, np.float32))
        bm25, fusion = np.zeros(len(self._rows), np.float32), Fusion()
        if hybrid or not query.is_understood:
            bm25 = self._bm25.scores(query.terms, query.weights)
        if hybrid:
            fusion = Fusion.of(self._rows.cosine_moments(query.vector), bm25, self._cosine_weight)
        if not query.is_understood:
            allowed = bm25 > 0 if allowed is None else allowed & (bm25 > 0)
        contest = self._contest(query.vector, bm25, fusion, top, allowed)
        has_neighbours = len(contest.ceilings) > 8 * SMOOTHED_ROWS  # few rows have no true ones
        smooths = hybrid and query.is_understood and self._cosine_weight > 0 and has_neighbours
        if not (smooths and self._rows.has_parts):
            return self._best_documents(contest, top, smooths)
        found = self._best_documents(contest, max(top, _WEIGHED_DOCUMENTS), smooths)
        rows, scores = self._with_whole_documents(found, contest)
        return Ranked(rows[:top], scores[:top])

    def rank_like(self, own_rows: np.ndarray, top: int, allowed: np.ndarray | None) -> Ranked:
        """The other documents that are nearest to the mean of one document's rows."""
        vector = np.zeros(self._rows.dim, np.float32)
        for block in np.array_split(own_rows, 1 + len(own_rows) // _FEW_ROWS):
            vector += self._rows.vectors(block).sum(0)
        vector[self._width :] = 0  # the padding, which all rows share
        no_bm25 = np.zeros(len(self._rows), np.float32)
        contest = self._contest(unit_length(vector), no_bm25, Fusion(), top + 1, allowed)
        rows, scores = self._best_documents(contest, top + 1, smooths=False)
        others = np.flatnonzero(~np.isin(rows, own_rows))[:top]
        return Ranked(rows[others], scores[others])

    def _contest(
        self,
        vector: np.ndarray,
        bm25: np.ndarray,
        fusion: Fusion,
        top: int,
        allowed: np.ndarray | None,
    ) -> Contest:
        def score(rows: np.ndarray) -> np.ndarray:
            return fusion.scores(self._rows.cosines(vector, rows), bm25[rows])

        def scored_outright(rows: np.ndarray) -> Contest:
            return Contest(rows, score(rows), score)

        if allowed is None and self._rows.sketches:
            count = max(_LIKELY_ROWS, _LIKELY_ROWS_A_HIT * top)
            matches = np.flatnonzero(bm25 > 0)
            by_terms = matches[best_first(bm25[matches], count)]
            likely = np.union1d(self._rows.likely_nearest(vector, count), by_terms)
            if len(np.unique(self._rows.documents[likely])) >= top:
                return scored_outright(likely)
        rows = None if allowed is None else np.flatnonzero(allowed)
        if rows is not None and len(rows) <= max(_FEW_ROWS, _SPARSE_SHARE * len(bm25)):
            return scored_outright(rows)
        ceilings = fusion.scores(self._rows.cosine_ceilings(vector), bm25)
        return Contest(rows, ceilings if rows is None else ceilings[rows], score)

    def _with_whole_documents(self, found: Ranked, contest: Contest) -> Ranked:
        """A page that is about the query gains on one that only mentions it."""
        samples = [self._rows.sample_of_document(row) for row in found.rows[:_WEIGHED_DOCUMENTS]]
        sizes = np.array(list(map(len, samples)))
        sums = np.add.reduceat(contest.score(np.concatenate(samples)), offsets_of(sizes)[:-1])
        scores = found.scores.copy()
        scores[: len(sums)] += _DOCUMENT_SHARE * np.maximum(0, sums / sizes)
        order = np.argsort(-scores, kind="stable")
        return Ranked(found.rows[order], scores[order])

    def _best_documents(self, contest: Contest, top: int, smooths: bool) -> Ranked:
        count = max(top, SMOOTHED_ROWS)
        while True:
            rows, scores = contest.best(count)
            if smooths:
                leaders = slice(SMOOTHED_ROWS)
                vectors = self._rows.vectors(rows[leaders])[:, : self._width]
                scores[leaders] = smoothed(scores[leaders], vectors)
                order = np.argsort(-scores, kind="stable")
                rows, scores = rows[order], scores[order]
            firsts = np.sort(np.unique(self._rows.documents[rows], return_index=True)[1])
            if len(firsts) >= top or len(rows) < count:
                return Ranked(rows[firsts[:top]], scores[firsts[:top]])
            count *= 4
