"""`run`: every stage of a workflow, on one Ray."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wordvec.api import FoundModel
from wordvec.jobs import runtime
from wordvec.reading.settings import ReadSettings
from wordvec.registry.pruning import REPORT
from wordvec.registry.runs import OWNER, tracked
from wordvec.shown import say
from wordvec.storage.files import key_of, share
from wordvec.storage.manifest import Manifest
from wordvec.storage.output import writing
from wordvec.storage.paths import filesystem_of, locate
from wordvec.workflow.answers import Answers, answer
from wordvec.workflow.forgetting import prune, purge
from wordvec.workflow.nightly import run_night
from wordvec.workflow.overview import Entry, Overview
from wordvec.workflow.page import render_page
from wordvec.workflow.plan import Plan
from wordvec.workflow.settings import EmbedStage, Workflow
from wordvec.workflow.steps import Steps

REPORT_FOLDER = "report"
"""Whoever writes to it holds the whole work folder."""

_TREND_RUNS = 90


class RunManifest(Manifest):
    NOUN = "report"
    VERSION = 1

    summary: dict[str, Any]
    trend: tuple[Entry, ...] = ()
    reading: ReadSettings | None = None
    embedding: EmbedStage | None = None
    """With `reading`, how the vectors were made, so that a rollback can do the same."""

    def paths(self) -> set[str]:
        return set()


@dataclass(frozen=True)
class Finished:
    summary: dict[str, Any]
    answers: Answers


def run_workflow(workflow: Workflow, *, purging: bool = False) -> Finished:
    plan = Plan.of(workflow)
    steps, night, troubles = Steps(plan), None, []
    with writing(plan.workdir / REPORT_FOLDER, RunManifest) as output:
        if not filesystem_of(output.folder):
            runtime.log_to(output.folder / "ray.log")
        if workflow.nightly:
            night = run_night(steps, purging=purging)
        else:
            _run_once(steps)
        if purging:
            troubles = purge(steps)
        elif workflow.nightly:
            troubles = prune(steps, workflow.nightly)

        answers, page = answer(steps), output.folder / REPORT
        trend = output.previous.trend if output.previous else ()
        overview = Overview.of(steps, night, trend[-1] if trend else None, troubles)
        if not page.exists() or any(summary.status == "done" for summary in steps.summaries):
            trend = (*trend, overview.entry)[-_TREND_RUNS:]
            _publish(render_page(steps, answers, overview, trend), page, steps, overview)
        summary = {
            "name": workflow.name,
            **overview.as_json(),
            "workdir": str(plan.workdir),
            "tracking_uri": str(plan.store),
            "report": str(page),
            "stages": [summary.as_json() for summary in steps.summaries],
        } | answers.as_json()
        manifest = RunManifest(
            inputs=steps.run_key or "",
            summary=summary,
            trend=trend,
            reading=workflow.read,
            embedding=_with_absolute_input(workflow.embedding),
        )
        output.commit(manifest)
    for line in overview.attention:
        say(f"needs attention: {line}")
    say(f"report: {page}")
    return Finished(summary, answers)


def _with_absolute_input(embed: EmbedStage | None) -> EmbedStage | None:
    if embed is None:
        return None
    return embed.model_copy(update={"input": tuple(str(locate(path)) for path in embed.input)})


def _run_once(steps: Steps) -> None:
    plan, workflow, versions = steps.plan, steps.plan.workflow, {}
    if workflow.trained:
        corpus = steps.prepare()
        for kind, settings in workflow.trained.items():
            model = steps.train(kind, corpus, settings, plan.parents.get(kind))
            steps.models[kind] = steps.tune(model, corpus)
            steps.evaluate(kind, steps.models[kind])
        versions = steps.register(champions=True)
    if plan.given:
        steps.embed(plan.given)
    elif embedded := workflow.embedded:
        steps.embed(FoundModel(steps.models[embedded], versions[embedded]))


def _publish(html: str, page: Path, steps: Steps, overview: Overview) -> None:
    """Write the page, and conclude this run in MLflow."""
    plan, name = steps.plan, steps.plan.workflow.name
    cursor = steps.collection.manifest.history[-1].cursor if steps.collection else ""
    with TemporaryDirectory() as folder, ExitStack() as runs:
        (local := Path(folder, page.name)).write_text(html, encoding="utf-8")
        share(local, page)
        run = runs.enter_context(tracked(plan.store, name, steps.run_key or cursor, steps.began))
        if run.is_concluded:  # by an earlier run with the same models
            run = runs.enter_context(tracked(plan.store, name, key_of(steps.began), steps.began))
        run.log_file(local)
        for prefix, metrics in overview.metrics().items():
            run.log_metrics(prefix, metrics)
        tags = {
            "verdict": overview.night and overview.night.reason,
            "attention": " ".join(overview.attention),
            "model": steps.collection and steps.collection.manifest.model_source,
            OWNER: plan.owner,
        }
        given = {tag: value for tag, value in tags.items() if value}
        run.conclude(overview.entry.outcome, given.get("verdict", ""), given)
