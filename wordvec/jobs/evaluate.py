"""`evaluate`: the command runs in its own process, and a workflow's stage on a worker."""

from functools import partial
from pathlib import Path

from wordvec.corpus.corpus import Corpus
from wordvec.evaluation.report import Evaluation, Report
from wordvec.jobs.remote import on_a_worker
from wordvec.jobs.stage import Stage, Summary
from wordvec.models.opening import open_embedder
from wordvec.shown import say
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.output import writing


def evaluate(
    model: ModelFolder,
    evaluation: Evaluation,
    out: Path | None = None,
    label: str = "",
    corpus: Corpus | None = None,
) -> tuple[Report, Summary]:
    """With `out`, the report is stored there and not measured twice. `corpus` is a workflow's."""
    stage, finished = Stage(f"evaluate {label or model.manifest.kind}", out), None

    def measure() -> Report:
        work = partial(_measure, model, evaluation)
        device = evaluation.settings.device if model.manifest.kind == "elmo" else "cpu"
        return on_a_worker(work, corpus, device) if corpus else work()

    if out is None:
        report = measure()
    else:
        with writing(out, Report) as output:
            finished = output.finished(evaluation.inputs(model.manifest.id))
            report = finished or measure()
            output.commit(report)
    for test, reason in report.skipped.items():
        say(f"{stage.name}: skipped {test}: {reason}")
    headlines = (
        f"{test} {name} {value:.3f}"
        for test, values in report.results.items()
        for name, value in list(values.items())[:1]
    )
    return report, stage.end(
        "unchanged" if finished else "done",
        ", ".join(headlines) or "nothing could be measured",
        results=report.results,
        skipped=report.skipped,
    )


def _measure(model: ModelFolder, evaluation: Evaluation) -> Report:
    return evaluation.run(open_embedder(model, evaluation.settings.device))
