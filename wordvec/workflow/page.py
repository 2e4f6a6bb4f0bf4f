"""A run's report: one HTML file that needs no other, and no script."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from wordvec.evaluation.report import Report
from wordvec.jobs.display import duration
from wordvec.jobs.remote import on_a_worker
from wordvec.storage.tables import open_parquet
from wordvec.workflow.answers import Answers
from wordvec.workflow.charts import HEIGHT, WIDTH, Chart, line_chart
from wordvec.workflow.glimpses import glimpses_of
from wordvec.workflow.overview import Entry, Overview
from wordvec.workflow.steps import Steps

_REJECTS = 20
_BASELINES = {"bm25", "tfidf", "lsa"}


def _loss_charts(steps: Steps) -> list[Chart]:
    charts = []
    for kind, model in steps.models.items():
        for title, stage in (("train", model.manifest.training), ("tune", model.manifest.tuning)):
            if stage and len(stage.progress.curve) > 1:
                points = [(point.tokens, point.loss) for point in stage.progress.curve]
                charts.append(line_chart(f"Loss of {title} {kind}", "tokens", {"loss": points}))
    return charts


def _trend_charts(trend: Sequence[Entry]) -> list[Chart]:
    days = [f"{entry.finished:%m-%d}" for entry in trend]
    figures: dict[str, dict[str, list[float | None]]] = {
        "Label-free nDCG@10": {
            "published model": [entry.model for entry in trend],
            "BM25": [entry.bm25 for entry in trend],
        },
        "Documents": {"documents": [entry.documents.get("total") for entry in trend]},
    }
    charts = []
    for title, by_name in figures.items():
        lines = {
            name: [(float(x), float(y)) for x, y in enumerate(values) if y is not None]
            for name, values in by_name.items()
        }
        if all(len(line) > 1 for line in lines.values()):
            charts.append(line_chart(title, "runs, by month and day", lines, days))
    return charts


def _heading(test: str) -> str:
    return "Fit to the corpus" if test.startswith("corpus/") else test.replace("/", ": ", 1)


def _evaluation(reports: Mapping[str, Report]) -> dict[str, dict[str, dict[str, float]]]:
    """For each test: a row of measures for each model, and for each baseline that differs."""
    tests: dict[str, dict[str, dict[str, float]]] = {}
    for label, report in reports.items():
        for test, results in report.results.items():
            systems: dict[str, dict[str, float]] = {}
            for name, value in results.items():
                system, _, measure = name.rpartition("/")
                systems.setdefault(system, {})[measure] = value
            rows = tests.setdefault(test, {})
            for system, measures in systems.items():
                if system in {"", "model"}:
                    rows[label] = measures
                elif system not in _BASELINES or rows.setdefault(system, measures) != measures:
                    rows[f"{label}, {system}"] = measures
    return {
        _heading(test): dict(sorted(rows.items(), key=lambda row: row[0] in _BASELINES))
        for test, rows in tests.items()
    }


def _rejects(steps: Steps) -> dict[str, list[dict[str, Any]]]:
    firsts = {}
    for stage, result in (("prepare", steps.corpus), ("embed", steps.collection)):
        if result:
            with open_parquet(result.folder / result.manifest.rejected) as file:
                if file.metadata.num_rows:
                    title = f"{stage}: {file.metadata.num_rows:,} rows"
                    firsts[title] = next(file.iter_batches(_REJECTS)).to_pylist()
    return firsts


def _left_out(steps: Steps) -> dict[str, dict[str, Any]]:
    """By stage. `embed` is listed only if it left out other files than `prepare`."""
    by_stage: dict[str, dict[str, Any]] = {}
    for summary in steps.summaries:
        kinds = summary.facts.get("left_out")
        if kinds and kinds not in by_stage.values():
            by_stage[summary.stage] = kinds
    return by_stage


def render_page(steps: Steps, answers: Answers, overview: Overview, trend: Sequence[Entry]) -> str:
    models = list(steps.models.values())
    if not models and steps.collection:
        models = [steps.collection.model]
    look = partial(glimpses_of, models, steps.corpus, answers.neighbours)
    glimpses = on_a_worker(look, steps.corpus) if steps.corpus else look()
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        name=steps.plan.workflow.name,
        overview=overview,
        trend=trend,
        trend_charts=_trend_charts(trend),
        chart_size=(WIDTH, HEIGHT),
        collection=steps.collection,
        stages=steps.summaries,
        duration=duration,
        loss_charts=_loss_charts(steps),
        evaluation=_evaluation(steps.reports),
        **glimpses._asdict(),
        searches=answers.searches,
        rejects=_rejects(steps),
        left_out=_left_out(steps),
    )
