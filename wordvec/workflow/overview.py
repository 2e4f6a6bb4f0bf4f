"""A run in ten seconds: what happened, what needs attention, and how the nights before went."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from wordvec.storage.manifest import Record
from wordvec.workflow.nightly import Night
from wordvec.workflow.steps import Steps

Outcome = Literal["promoted", "kept", "needs attention", "done"]
"""A workflow without a gate is `done`."""

_COUNTED = ("added", "changed", "deleted", "rejected")
_MANY_REJECTED = 0.01


class Entry(Record):
    """One run of the trend. It holds no text of any document."""

    finished: datetime
    outcome: Outcome
    promoted: bool
    documents: dict[str, int]
    """`total`, and those `added`, `changed`, `deleted` and `rejected`."""
    model: float | None = None
    bm25: float | None = None
    """The label-free nDCG@10 of the published model, and of BM25."""


@dataclass(frozen=True)
class Overview:
    night: Night | None
    attention: list[str]
    entry: Entry

    @classmethod
    def of(
        cls, steps: Steps, night: Night | None, before: Entry | None, troubles: list[str]
    ) -> "Overview":
        documents = _documents(steps)
        attention = _attention(steps, night, documents, before) + troubles if night else troubles
        promoted = bool(night and night.promoted)
        outcome: Outcome = "done"
        if attention:
            outcome = "needs attention"
        elif night:
            outcome = "promoted" if promoted else "kept"
        figures = night.figures.label_free if night else {}
        entry = Entry(
            finished=datetime.now(UTC),
            outcome=outcome,
            promoted=promoted,
            documents=documents,
            model=figures.get("candidate" if promoted else "champion"),
            bm25=figures.get("bm25"),
        )
        return cls(night, attention, entry)

    def as_json(self) -> dict[str, Any]:
        facts = self.entry.model_dump(include={"outcome", "promoted", "documents"})
        return facts | {"attention": self.attention}

    def metrics(self) -> dict[str, dict[str, float]]:
        """For MLflow, by their prefix."""
        metrics: dict[str, dict[str, float]] = {"documents": dict(self.entry.documents)}
        if night := self.night:
            metrics["label_free"] = night.figures.label_free
            metrics["gate"] = {"promoted": night.promoted, "kept_out": night.newly_kept_out}
            comparison = night.figures.comparison
            for name, change in (comparison.deciding | comparison.by_language).items():
                figures = {"candidate": change.new, "champion": change.old, "gain": change.gain}
                metrics[f"gate/{name}"] = figures
        return metrics


def _documents(steps: Steps) -> dict[str, int]:
    for summary in steps.summaries:
        if summary.stage == "embed":
            counts = {name: summary.facts[name] for name in _COUNTED}
            return {"total": summary.facts["documents"], **counts}
    return {}


def _attention(
    steps: Steps, night: Night, documents: dict[str, int], before: Entry | None
) -> list[str]:
    attention = []
    if night.blocked:
        attention.append(
            f"The gate is blocked, because {night.blocked.rstrip('.')}. Look at the newest "
            "documents, and at any setting that changed."
        )
    if night.newly_kept_out:
        attention.append(
            f"{night.newly_kept_out:,} new documents are kept out of training as garbage, and are "
            f"still searched. {steps.plan.workdir / 'ledger'} lists them; nightly.let_in=true "
            "accepts them."
        )
    more_rejected = documents["rejected"] - (before.documents.get("rejected", 0) if before else 0)
    if more_rejected > _MANY_REJECTED * documents["total"]:
        attention.append(
            f"{documents['rejected']:,} rows were rejected, {more_rejected:,} more than before. "
            "They cannot be found."
        )
    return attention
