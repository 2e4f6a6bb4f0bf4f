"""A run's report: one HTML file that needs no other, and no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from wordvec.cbow.vectors import WordVectors, unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.evaluation.report import Report
from wordvec.jobs.display import duration
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.storage.tables import open_parquet
from wordvec.workflow.answers import Answers
from wordvec.workflow.charts import HEIGHT, WIDTH, Chart, line_chart
from wordvec.workflow.overview import Entry, Overview
from wordvec.workflow.steps import Steps

_MAP_WORDS, _CONTEXTS, _REJECTS = 400, 6, 20
_BASELINES = {"bm25", "tfidf", "lsa"}
_MAP_WIDTH, _MAP_HEIGHT, _LETTER, _LINE = 860, 440, 7, 14


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.min(0)) / np.maximum(np.ptp(values, axis=0), 1e-9)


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


def _telling_words(embedder: Embedder) -> list[str]:
    """Common words, after the very commonest, which say little about a text."""
    words = [w for w in embedder.pooling.words.top(size=4 * _MAP_WORDS).words if w.isalpha()]
    words = [word for word in words if len(word) > (3 if word.isascii() else 1)]
    return words[len(words) // 12 :][:_MAP_WORDS]


def _word_map(embedder: Embedder, words: list[str]) -> list[tuple[str, float, float]]:
    """The first two principal components; a word that would cover another is left out."""
    if len(words) < 3 or embedder.pooling.centre.shape[1] < 2:
        return []
    vectors = unit_length(embedder.word_vectors(words)[0])
    places = _scaled(np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[0][:, :2])
    shown: list[tuple[str, float, float]] = []

    def half_width(word: str) -> float:
        return _LETTER * len(word) / (2 if word.isascii() else 1) + 2

    for word, (x, y) in zip(words, (places * (_MAP_WIDTH, _MAP_HEIGHT)).tolist(), strict=True):
        if all(
            abs(y - b) > _LINE or abs(x - a) > half_width(word) + half_width(other)
            for other, a, b in shown
        ):
            shown.append((word, x, y))
    return shown


def _contexts(embedder: Embedder, corpus: Corpus, words: Sequence[str]) -> list[dict[str, Any]]:
    """One word in several places, each with its top layer's cosine to the first."""
    windows = [window.tokens for window in window_texts(corpus, "all", None, 4000)]
    for word in words:
        places = [(tokens, tokens.index(word)) for tokens in windows if word in tokens][:_CONTEXTS]
        if len(places) > 2:
            cuts = [(t[max(0, at - 8) : at], t[at + 1 : at + 9]) for t, at in places]
            layers = embedder.layers([[*left, word, *right] for left, right in cuts])
            vectors = unit_length(
                np.array([found[-1, len(cut[0])] for found, cut in zip(layers, cuts, strict=True)])
            )
            return [
                {"left": left, "word": word, "right": right, "cosine": cosine}
                for (left, right), cosine in zip(cuts, vectors @ vectors[0], strict=True)
            ]
    return []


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
    embedders = list(map(open_embedder, models))
    first, neighbours = embedders[0], answers.neighbours
    words = _telling_words(first)
    if isinstance(first, WordVectors) and not neighbours:
        neighbours = {word: first.most_similar(word, 8) for word in words[:80:10] if word in first}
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
        word_map=_word_map(first, words),
        neighbours=neighbours,
        contexts=_contexts(embedders[-1], steps.corpus, [*neighbours, *words])
        if steps.corpus and embedders[-1].has_context
        else [],
        searches=answers.searches,
        rejects=_rejects(steps),
        left_out=_left_out(steps),
    )
