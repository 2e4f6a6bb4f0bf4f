"""Measuring a night's candidate against another model. A worker does it."""

from typing import NamedTuple

import numpy as np

from wordvec.evaluation.exam import Exam
from wordvec.evaluation.gate import Comparison
from wordvec.evaluation.retrieval import RetrievalSet
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.storage.model_folder import ModelFolder
from wordvec.workflow.candidate import Candidate, seen_by, unread_by

_HITS, _HIT_CHARACTERS = 3, 140


class ShownHit(NamedTuple):
    text: str
    is_relevant: bool


class SideBySide(NamedTuple):
    label: str
    query: str
    champion: list[ShownHit]
    candidate: list[ShownHit]


class Figures(NamedTuple):
    comparison: Comparison
    label_free: dict[str, float]
    """nDCG@10 of the `candidate`, the `champion` and `bm25`, and the number of `queries`."""
    searches: list[SideBySide]


NO_FIGURES = Figures(Comparison({}, {}), {}, [])


def measure(
    candidate: Candidate, rival: ModelFolder | None, judged: RetrievalSet | None
) -> Figures:
    asked = unread_by(rival or candidate.model, candidate.subset)
    exam = Exam.label_free(candidate.subset, seen_by(candidate.model), asked)
    new = open_embedder(candidate.model, "auto")
    if rival is None:
        return NO_FIGURES._replace(label_free=_label_free(exam, candidate=new))
    old, judged_exam = open_embedder(rival, "auto"), Exam(judged) if judged else None
    comparison = Comparison(
        exam.compare(new, old), judged_exam.compare(new, old) if judged_exam else {}
    )
    shown = judged_exam if judged_exam and comparison.judged else exam
    label_free = _label_free(exam, candidate=new, champion=old)
    return Figures(comparison, label_free, _side_by_side(shown, new, old))


def _label_free(exam: Exam, **models: Embedder) -> dict[str, float]:
    if not exam.is_usable:
        return {}
    figures = {name: float(exam.scores(model).mean()) for name, model in models.items()}
    bm25 = exam.bm25(models["candidate"].tokenizer)
    return figures | {"bm25": bm25, "queries": len(exam.data.queries)}


def _side_by_side(exam: Exam, candidate: Embedder, champion: Embedder) -> list[SideBySide]:
    """The queries on which the two differ most, either way, and one from the middle."""
    if not exam.is_usable:
        return []
    data, gains = exam.data, exam.scores(candidate) - exam.scores(champion)
    order = np.argsort(gains, kind="stable").tolist()
    chosen = {"A typical query": order[len(order) // 2]}
    if gains.max() > 0:
        chosen["The candidate's largest gain"] = order[-1]
    if gains.min() < 0:
        chosen["The candidate's largest loss"] = order[0]

    def hits(model: Embedder, query: int) -> list[ShownHit]:
        return [
            ShownHit(_beginning(data.documents[row]), row in data.gains[query])
            for row in exam.best_rows(model, query, _HITS)
        ]

    return [
        SideBySide(label, data.queries[query], hits(champion, query), hits(candidate, query))
        for label, query in chosen.items()
    ]


def _beginning(text: str) -> str:
    return text if len(text) <= _HIT_CHARACTERS else f"{text[:_HIT_CHARACTERS]}…"
