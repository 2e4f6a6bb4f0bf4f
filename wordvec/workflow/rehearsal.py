"""A few real steps of each stage of a workflow, on a sample of its input. Nothing is kept."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from wordvec.api import FoundModel
from wordvec.collection.settings import MarkSettings
from wordvec.jobs.stage import Summary
from wordvec.reading.documents import read_documents
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.storage.files import remove_folder, write_text
from wordvec.training.settings import TrainSettings
from wordvec.workflow.plan import Plan
from wordvec.workflow.settings import Workflow
from wordvec.workflow.steps import Steps

_SAMPLE_CHARACTERS = 200_000
_LONGEST_TEXT = 5000  # so that a few huge documents give enough for `tune`
_TRAINING_MINUTES = 0.03

S = TypeVar("S", bound=TrainSettings)


def rehearse(plan: Plan, parent: Path) -> list[Summary]:
    folder = parent / f"rehearsal-{uuid4().hex[:16]}"
    sample = folder / "sample.jsonl"
    try:
        rows = (json.dumps({"text": text}) + "\n" for text in plan.inputs.read(_first_texts))
        write_text(sample, "".join(rows))
        workflow = _shortened(plan.workflow, sample)
        inputs = Inputs.find(workflow.input, workflow.read)
        return _run(Steps(replace(plan, workflow=workflow, workdir=folder, inputs=inputs)))
    finally:
        remove_folder(folder)


def _first_texts(inputs: Inputs) -> list[str]:
    texts, size = [], 0
    for source in inputs.files:
        for batch in read_documents(Piece(source=source), inputs.reading):
            for text in batch.texts:
                for start in range(0, len(text), _LONGEST_TEXT):
                    texts.append(text[start : start + _LONGEST_TEXT])
                    size += len(texts[-1])
                    if size >= _SAMPLE_CHARACTERS:
                        return texts
    return texts


def _shortened(workflow: Workflow, sample: Path) -> Workflow:
    changes: dict[str, Any] = {"input": (str(sample),), "read": ReadSettings()}
    for name in ("cbow", "elmo", "tune"):
        if settings := getattr(workflow, name):
            changes[name] = _a_few_steps(settings)
    no_marks = dict.fromkeys(MarkSettings.model_fields)
    changes["prepare"] = workflow.prepare.model_copy(update=no_marks)
    if workflow.embed:
        no_columns = {"input": (), "keep": (), **no_marks}
        changes["embed"] = workflow.embed.model_copy(update=no_columns)
    return workflow.model_copy(update=changes)


def _a_few_steps(settings: S) -> S:
    return settings.model_copy(
        update={"epochs": 1, "max_minutes": _TRAINING_MINUTES, "min_count": 1}
    )


def _run(steps: Steps) -> list[Summary]:
    plan, workflow = steps.plan, steps.plan.workflow
    for kind, settings in workflow.trained.items():
        corpus = steps.corpus or steps.prepare()
        model = steps.train(kind, corpus, settings, plan.parents.get(kind))
        steps.models[kind] = steps.tune(model, corpus)
    if plan.given:
        steps.embed(plan.given)
    elif workflow.embedded:
        model = steps.models[workflow.embedded]
        steps.embed(FoundModel(model, str(model.folder)))
    return steps.summaries
