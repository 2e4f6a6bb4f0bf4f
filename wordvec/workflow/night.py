"""What a night decided, for its report."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wordvec.evaluation.exam import Changes, Exam
from wordvec.models.embedder import Embedder

_HITS, _HIT_CHARACTERS = 3, 140


class ShownHit(NamedTuple):
    text: str
    is_relevant: bool


class SideBySide(NamedTuple):
    label: str
    query: str
    champion: list[ShownHit]
    candidate: list[ShownHit]


@dataclass(frozen=True)
class Night:
    reason: str
    promoted: bool = False
    blocked: str | None = None
    """Why the model cannot keep up, if it cannot."""
    newly_kept_out: int = 0
    label_free: dict[str, float] = field(default_factory=dict)
    """nDCG@10 of the `candidate`, the `champion` and `bm25`, and the number of `queries`."""
    changes: Changes = field(default_factory=dict)
    """What the gate decided on."""
    searches: list[SideBySide] = field(default_factory=list)


def side_by_side(exam: Exam, candidate: Embedder, champion: Embedder | None) -> list[SideBySide]:
    """The queries on which the two differ most, either way, and one from the middle."""
    if champion is None or not exam.is_usable:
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
