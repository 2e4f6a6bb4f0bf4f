"""`run`: every stage of a workflow, on one Ray."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wordvec.api import FoundModel
from wordvec.jobs import runtime
from wordvec.registry.runs import tracked
from wordvec.shown import say
from wordvec.storage.files import share
from wordvec.storage.manifest import Manifest
from wordvec.storage.output import writing
from wordvec.storage.paths import filesystem_of
from wordvec.workflow.answers import Answers, answer
from wordvec.workflow.nightly import run_night
from wordvec.workflow.page import render_page
from wordvec.workflow.plan import Plan
from wordvec.workflow.settings import Workflow
from wordvec.workflow.steps import Steps

REPORT_FOLDER = "report"
"""Whoever writes to it holds the whole work folder."""


class RunManifest(Manifest):
    NOUN = "report"
    VERSION = 1

    summary: dict[str, Any]

    def paths(self) -> set[str]:
        return set()


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any]
    answers: Answers


def run_workflow(workflow: Workflow) -> Outcome:
    plan = Plan.of(workflow)
    steps = Steps(plan)
    with writing(plan.workdir / REPORT_FOLDER, RunManifest) as output:
        if not filesystem_of(output.folder):
            runtime.log_to(output.folder / "ray.log")
        if workflow.nightly:
            run_night(steps)
        else:
            _run_once(steps)
        answers = answer(steps)
        page = output.folder / "report.html"
        if not page.exists() or any(summary.status == "done" for summary in steps.summaries):
            _publish(render_page(steps, answers), page, steps)
        summary = {
            "name": workflow.name,
            "workdir": str(plan.workdir),
            "tracking_uri": str(plan.store),
            "report": str(page),
            "stages": [summary.as_json() for summary in steps.summaries],
        } | answers.as_json()
        output.commit(RunManifest(inputs=steps.run_key or "", summary=summary))
    say(f"report: {page}")
    return Outcome(summary, answers)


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


def _publish(html: str, page: Path, steps: Steps) -> None:
    plan, collection = steps.plan, steps.collection
    with TemporaryDirectory() as folder:
        (local := Path(folder, page.name)).write_text(html, encoding="utf-8")
        share(local, page)
        key = steps.run_key or (collection.manifest.history[-1].cursor if collection else "")
        with tracked(plan.store, plan.workflow.name, key) as run:
            run.log_file(local)
