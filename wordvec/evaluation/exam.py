"""The searches that nightly models are compared on, and how two models differ on them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.corpus.subset import is_among, questions_of
from wordvec.evaluation.retrieval import (
    RetrievalSet,
    baseline_terms,
    bm25_scorer,
    cosine_scorer,
    per_query,
)
from wordvec.models.embedder import Embedder
from wordvec.nearest.contest import best_first
from wordvec.text.characters import is_han
from wordvec.text.tokenizer import Tokenizer

FEWEST_QUERIES = 20
ALL = "all"

_FEWEST_ANSWERED = 10
_DISTRACTORS = 4000


class Change(NamedTuple):
    """Two models' mean nDCG@10 on the same queries."""

    new: float
    old: float
    queries: int
    error: float
    """The standard error of their difference."""

    @classmethod
    def of(cls, new: np.ndarray, old: np.ndarray) -> "Change":
        error = (new - old).std() / len(new) ** 0.5
        return cls(float(new.mean()), float(old.mean()), len(new), float(error))

    @property
    def gain(self) -> float:
        return (self.new - self.old) / max(self.old, 1e-9)

    def rises(self, share: float, errors: float) -> bool:
        """By at least this share, and by so many standard errors."""
        return self.gain >= share and self.new - self.old >= errors * self.error

    def falls(self, share: float, errors: float) -> bool:
        return self.gain < -share and self.old - self.new > errors * self.error


Changes = dict[str, Change]
"""For `ALL` queries, and for each language that has enough. Empty if there are too few in all."""


class _Attempt(NamedTuple):
    documents: np.ndarray
    queries: np.ndarray
    scores: np.ndarray


class Exam:
    """A retrieval set. Each model takes it once, with its vectors alone."""

    def __init__(self, data: RetrievalSet) -> None:
        self.data = data
        self._attempts: dict[Embedder, _Attempt] = {}

    @classmethod
    def label_free(cls, subset: Corpus, searched: np.ndarray, asked: np.ndarray) -> "Exam":
        """`asked` picks from the subset's questions, and `searched` has its documents' hashes."""
        table = questions_of(subset)
        table = table.filter(asked & is_among(table["document"].to_numpy(), searched))
        answers = dict(zip(table["question"].to_pylist(), table["answer"].to_pylist(), strict=True))
        others = window_texts(subset, "all", searched, _DISTRACTORS)
        texts = dict.fromkeys([*answers.values(), *(" ".join(other.tokens) for other in others)])
        rows = {text: row for row, text in enumerate(texts)}
        gains = [{rows[answer]: 1.0} for answer in answers.values()]
        return cls(RetrievalSet(list(texts), list(answers), gains))

    @property
    def is_usable(self) -> bool:
        return len(self.data.queries) >= FEWEST_QUERIES

    def scores(self, model: Embedder) -> np.ndarray:
        """Each query's nDCG@10."""
        return self._attempt(model).scores

    def best_rows(self, model: Embedder, query: int, top: int) -> list[int]:
        attempt = self._attempt(model)
        return list(best_first(attempt.documents @ attempt.queries[query], top).tolist())

    def bm25(self, tokenizer: Tokenizer) -> float:
        """The mean nDCG@10 of BM25 with stemming."""
        terms = (baseline_terms(texts, tokenizer) for texts in self.data[:2])
        return float(per_query(bm25_scorer(*terms), self.data)[:, 0].mean())

    def compare(self, new: Embedder, old: Embedder) -> Changes:
        if not self.is_usable:
            return {}
        ours, theirs = self.scores(new), self.scores(old)
        is_answered = ours + theirs > 0  # a query that both fail tells nothing
        return {
            name: Change.of(ours[chosen], theirs[chosen])
            for name, chosen in self._groups.items()
            if chosen.sum() >= FEWEST_QUERIES and is_answered[chosen].sum() >= _FEWEST_ANSWERED
        }

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        chinese = _are_chinese(self.data.queries)
        return {ALL: np.ones(len(chinese), bool), "English": ~chinese, "Chinese": chinese}

    def _attempt(self, model: Embedder) -> _Attempt:
        if model not in self._attempts:
            vectors = model.encode_documents(self.data.documents), model.encode(self.data.queries)
            scores = per_query(cosine_scorer(*vectors), self.data)[:, 0]
            self._attempts[model] = _Attempt(*vectors, scores)
        return self._attempts[model]


def _are_chinese(queries: Sequence[str]) -> np.ndarray:
    return np.array([sum(map(is_han, q)) * 5 > sum(map(str.isalpha, q)) for q in queries], bool)
