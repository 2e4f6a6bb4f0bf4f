"""A night: continue the champion on new text, and publish the candidate only if it is better.

The champion is the model of the published vectors; the alias in MLflow follows it. Every step can
be repeated, and the ledger is committed last.
"""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np

from wordvec.api import FoundModel, find_model
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.garbage import find_suspects
from wordvec.corpus.questions import rates_for
from wordvec.corpus.subset import document_hashes, is_among
from wordvec.errors import DamagedError, TooSmallError, UserError
from wordvec.evaluation.exam import Changes
from wordvec.evaluation.gate import Verdict
from wordvec.jobs.remote import on_a_worker
from wordvec.jobs.stage import Stage
from wordvec.registry.versions import CHAMPION, make_champion
from wordvec.storage.files import key_of
from wordvec.storage.manifest import MANIFEST
from wordvec.storage.output import discard, writing
from wordvec.workflow.candidate import Candidates, seen_by
from wordvec.workflow.contest import TRIAL, Contest, Result
from wordvec.workflow.figures import NO_FIGURES, Figures
from wordvec.workflow.ledger import Ledger, LedgerManifest
from wordvec.workflow.settings import NightlySettings
from wordvec.workflow.steps import Steps

_DECIDING = {"retrieval", "min_gain", "max_loss", "replay", "let_in", "from_scratch"}


@dataclass(frozen=True)
class Night:
    """What a night decided."""

    reason: str
    promoted: bool = False
    blocked: str | None = None
    """Why the model cannot keep up, if it cannot."""
    figures: Figures = NO_FIGURES
    newly_kept_out: int = 0


def run_night(steps: Steps, *, purging: bool = False) -> Night:
    """When `purging`, a candidate is trained afresh and is promoted whatever it scores."""
    plan, workflow = steps.plan, steps.plan.workflow
    (kind,), settings = workflow.trained, workflow.nightly
    assert settings
    corpus, champion = steps.prepare(), _champion(steps, kind)
    with writing(plan.workdir / "ledger", LedgerManifest) as output:
        if champion and not (plan.vectors / MANIFEST).exists():  # so that every node sees it
            copy = champion.model.copy_to(output.folder / f"model-{champion.model.manifest.id}")
            champion = champion._replace(model=copy)
        since = _champion_since(output.previous, champion)
        is_old = datetime.now(UTC) - since > timedelta(days=settings.max_age_days)
        inputs = key_of(corpus.fingerprint, settings.model_dump(include=_DECIDING))
        inputs = key_of(inputs, "old") if is_old else inputs
        manifest = output.finished(inputs) if champion and not purging else None
        if manifest:
            Stage("gate").end("unchanged", "no new text")
            night = Night("there is no new text", blocked=manifest.blocked)
        else:
            ledger = Ledger.read(output, document_hashes(corpus), champion and champion.model)
            ledger = ledger.letting_in() if settings.let_in else ledger
            kept_out_before = len(ledger.kept_out)
            ledger, suspects = _screened(steps, corpus, ledger)
            contest = _contest(steps, corpus, champion, ledger, settings, is_old, purging)
            night, champion, ledger = _challenge(contest, champion, ledger, suspects, purging)
            night = replace(night, newly_kept_out=len(ledger.kept_out) - kept_out_before)
            manifest = ledger.write(output, inputs, corpus)
        assert champion
        collection = steps.embed(champion)
        latest = {
            "champion": champion.model.manifest.id,
            "champion_since": _champion_since(output.previous, champion),
            "blocked": night.blocked,
        }
        output.commit(manifest.model_copy(update=latest))
    discard(plan.workdir / TRIAL)
    if collection.manifest.model_source.startswith(f"models:/{plan.registered_name(kind)}/"):
        with plan.store.connected() as client:
            make_champion(client, collection.manifest.model_source, gated=True)
    return night


def _champion(steps: Steps, kind: str) -> FoundModel | None:
    plan = steps.plan
    if (plan.vectors / MANIFEST).exists():
        return find_model(plan.vectors)
    try:
        return find_model(f"models:/{plan.registered_name(kind)}@{CHAMPION}", plan.workdir)
    except DamagedError:
        raise
    except UserError:  # it is not registered, or MLflow is down
        return None


def _champion_since(ledger: LedgerManifest | None, champion: FoundModel | None) -> datetime:
    """A model that the ledger does not name, as after a rollback, starts its age now."""
    is_named = ledger and champion and ledger.champion == champion.model.manifest.id
    return (
        ledger.champion_since
        if ledger and is_named and ledger.champion_since
        else datetime.now(UTC)
    )


def _screened(steps: Steps, corpus: Corpus, ledger: Ledger) -> tuple[Ledger, np.ndarray]:
    """With tonight's garbage kept out. Also the documents that are only unfamiliar."""
    stage = Stage("screen")
    garbage, unfamiliar = on_a_worker(
        partial(find_suspects, corpus, ledger.accepted, ledger.new), corpus
    )
    if len(garbage):
        note = f"{len(garbage):,} of {len(ledger.new):,} new documents are garbage"
        steps.summaries.append(stage.end("done", note, garbage=len(garbage)))
    return ledger.keeping_out(garbage), unfamiliar


def _contest(
    steps: Steps,
    corpus: Corpus,
    champion: FoundModel | None,
    ledger: Ledger,
    settings: NightlySettings,
    is_old: bool,
    purging: bool,
) -> Contest:
    model = champion.model if champion else None
    parent = None if settings.from_scratch or purging else model
    rates = rates_for(corpus, max(1, len(ledger.clean)) / len(ledger.present))
    candidates = Candidates(steps, corpus, rates, model, parent, settings.replay)
    return Contest(candidates, settings, is_old)


def _is_due(contest: Contest, ledger: Ledger) -> bool:
    """Deletions alone make no better model, so they wait until the champion is old."""
    seen = seen_by(contest.candidates.parent)
    if contest.is_old:
        return not np.array_equal(seen, ledger.clean)
    return not is_among(ledger.clean, seen).all()


def _challenge(
    contest: Contest,
    champion: FoundModel | None,
    ledger: Ledger,
    suspects: np.ndarray,
    purging: bool,
) -> tuple[Night, FoundModel | None, Ledger]:
    """Also the model to publish, and the ledger after tonight's verdict."""
    steps = contest.candidates.steps
    if len(ledger.clean) and not _is_due(contest, ledger):
        night = Night("there is no text that the champion has not seen")
        return _skipped(steps, night, ledger), champion, ledger
    try:
        result = contest.hold(ledger, suspects)
    except TooSmallError as error:
        if champion is None or purging:
            raise
        reason = f"no candidate could be trained: {error}"
        return _skipped(steps, Night(reason, blocked=reason), ledger), champion, ledger
    model = result.candidate.model
    kind = model.manifest.kind
    if champion is None and _champion(steps, kind):
        raise UserError("MLflow did not name its champion when the night began; run again.")
    steps.models[kind] = model
    steps.evaluate(kind, model)
    if champion:
        steps.evaluate("champion", champion.model)

    night = _gate(contest, result, purging)
    ledger = result.ledger if result.verdict.clearly_worse else result.ledger.accepting()
    versions = steps.register(champions=False, versions=night.promoted)
    return night, FoundModel(model, versions[kind]) if night.promoted else champion, ledger


def _skipped(steps: Steps, night: Night, ledger: Ledger) -> Night:
    facts = {"promoted": False, "kept_out": len(ledger.kept_out)}
    steps.summaries.append(Stage("gate").end("skipped", night.reason, **facts))
    return night


def _gate(contest: Contest, result: Result, purging: bool) -> Night:
    """Say the verdict, with its figures."""
    stage = Stage("gate", began=time.perf_counter() - result.seconds)
    steps = contest.candidates.steps
    verdict, candidate, comparison = result.verdict, result.candidate, result.figures.comparison
    blocked = None
    if verdict.clearly_worse or (contest.is_old and not verdict.promote):
        blocked = f"the candidate is worse than the champion: {comparison.figures()}"
    if purging and not verdict.promote:
        reason = f"the candidate becomes the champion, for the purge: {comparison.figures()}"
        verdict = Verdict(reason, promote=True)

    label_free = result.figures.label_free
    drift, kept_out = candidate.model.manifest.metrics.get("drift"), len(result.ledger.kept_out)
    note = verdict.reason + ("" if drift is None else f"; drift {drift:.3f}")
    if kept_out:
        note += f"; {kept_out:,} documents are kept out of training"
    facts = {"promoted": verdict.promote, "drift": drift, "kept_out": kept_out}
    scores = _scores(comparison.by_language) or None
    steps.summaries.append(stage.end("done", note, scores=scores, label_free=label_free, **facts))
    return Night(verdict.reason, verdict.promote, blocked, result.figures)


def _scores(changes: Changes) -> dict[str, dict[str, Any]]:
    return {
        name: {"candidate": change.new, "champion": change.old, "queries": change.queries}
        for name, change in changes.items()
    }
