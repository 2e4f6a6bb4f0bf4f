"""`train cbow`, `train elmo` and `tune`: a recipe, run by Ray Train, becomes a model."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from wordvec.api import find_model
from wordvec.cbow.recipe import CbowRecipe
from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.corpus import Corpus
from wordvec.elmo.recipe import ElmoRecipe
from wordvec.errors import FORESEEN, UserError
from wordvec.jobs import runtime
from wordvec.jobs.display import ShowProgress, describe, showing
from wordvec.jobs.gang import run_gang
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.placement import find_workers, without_gpus
from wordvec.jobs.remote import on_a_worker, spread_out
from wordvec.jobs.stage import Stage, Summary
from wordvec.models.opening import finish
from wordvec.storage.files import write_text
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.training.group import Group
from wordvec.training.recipe import Recipe
from wordvec.training.settings import ModelSettings
from wordvec.training.workspace import Workspace
from wordvec.tuning.recipe import TuneRecipe
from wordvec.tuning.settings import TuneSettings

_QUICK_TOKENS = 100_000_000


def recipe_class(settings: ModelSettings) -> type[Recipe[Any]]:
    return CbowRecipe if isinstance(settings, CbowSettings) else ElmoRecipe


def train(
    corpus: Corpus,
    out: Path,
    settings: ModelSettings,
    parent: ModelFolder | None = None,
    forgotten: pa.ChunkedArray | None = None,
) -> tuple[ModelFolder, Summary]:
    parent = parent or (find_model(settings.init_from).model if settings.init_from else None)
    recipe = replace(recipe_class(settings).plan(corpus, settings, parent), forgotten=forgotten)
    if isinstance(recipe, ElmoRecipe) and recipe.settings.word_vectors:
        vectors = find_model(recipe.settings.word_vectors).model
        vectors.require("cbow", "--word-vectors")
        recipe = replace(recipe, word_vectors=vectors)
    return _fit(Stage(f"train {recipe.STAGE}", out), recipe, out)


def tune(
    model: ModelFolder, corpus: Corpus, out: Path, settings: TuneSettings
) -> tuple[ModelFolder, Summary]:
    if model.folder == out:
        raise UserError("tune leaves its MODEL as it is; give another folder as --out.")
    stage = Stage(f"tune {model.manifest.kind}", out)
    return _fit(stage, TuneRecipe.plan(corpus, settings, model), out)


def _fit(stage: Stage, recipe: Recipe[Any], out: Path) -> tuple[ModelFolder, Summary]:
    with writing(out, ModelManifest) as output:
        manifest = finished = output.finished(recipe.key)
        if manifest is None:
            workspace = Workspace(recipe.corpus, out, recipe.key)
            if not _result(workspace).exists():  # or else only the commit is left to do
                _train(stage, recipe, workspace)
            manifest = ModelManifest.model_validate_json(_result(workspace).read_bytes())
            output.commit(manifest)
    record = manifest.tuning if isinstance(recipe, TuneRecipe) else manifest.training
    assert record is not None
    progress = record.progress
    metrics = manifest.metrics
    if isinstance(recipe, TuneRecipe):
        metrics = {name: metrics[name] for name in ("terms", "pairs", "rejected_pairs")}
    note = describe(progress)
    if metrics.get("pairs"):
        note += "; {pairs:,.0f} pairs, {rejected_pairs:,.0f} rows rejected".format(**metrics)
    if "learning_rate" in metrics:
        note += "; the learning rate was lowered to {learning_rate:.2g} to stay stable".format(
            **metrics
        )
    if "perplexity" in metrics:
        note += "; held-out perplexity {perplexity:,.0f}, unigram {perplexity_unigram:,.0f}".format(
            **metrics
        )
    return ModelFolder(out, manifest), stage.end(
        "unchanged" if finished else "done",
        note + (f"; resumed at token {progress.resumed_at:,}" if progress.resumed_at else ""),
        model_id=manifest.id,
        loss=progress.loss,
        tokens=progress.tokens,
        epochs=progress.epochs,
        training_seconds=progress.seconds,
        tokens_per_second=progress.tokens_per_second,
        resumed_at=progress.resumed_at,
        metrics=metrics,
    )


def _train(stage: Stage, recipe: Recipe[Any], workspace: Workspace) -> None:
    out, settings = workspace.folder, recipe.settings
    placement = without_gpus(settings) if _is_quick_on_a_cpu(recipe) else settings
    workers = find_workers(placement, recipe.useful_workers)
    require_visible(recipe.corpus.folder, out)
    recipe = _visible(recipe, out)
    prepare = partial(recipe.prepare, workspace, spread_out)
    if isinstance(recipe, TuneRecipe):  # it counts nothing, and its pairs may lie here alone
        prepare()
    else:
        on_a_worker(prepare, recipe.corpus)
    work = partial(_work, recipe, workspace)
    with showing(stage.name) as show:
        run_gang(work, workers, partial(_show, workspace, show))


def _is_quick_on_a_cpu(recipe: Recipe[Any]) -> bool:
    """So quick that trying a GPU and compiling for it would take longer."""
    settings = recipe.settings
    if not isinstance(settings, CbowSettings) or settings.objective != "negative":
        return False
    tokens = recipe.corpus.tokens() * (settings.epochs or 1)
    return settings.workers is None and tokens <= _QUICK_TOKENS


def _result(workspace: Workspace) -> Path:
    return workspace.path("result", "json")


def _work(recipe: Recipe[Any], workspace: Workspace, group: Group) -> None:
    if manifest := recipe.train(workspace, group):
        model = finish(ModelFolder(workspace.folder, manifest), recipe.corpus, group.device)
        write_text(_result(workspace), model.manifest.model_dump_json())


def _visible(recipe: Recipe[Any], out: Path) -> Recipe[Any]:
    """With the models that it starts from copied beside the output, where every node sees them."""
    if runtime.is_private():
        return recipe
    copies: dict[str, Any] = {
        name: model.copy_to(out / f"model-{model.manifest.id}")
        for name, model in vars(recipe).items()
        if isinstance(model, ModelFolder)
    }
    return replace(recipe, **copies)


def _show(workspace: Workspace, show: ShowProgress) -> None:
    """The progress that the first worker writes."""
    with suppress(*FORESEEN):  # on S3 it may be replaced while it is read
        if progress := workspace.read_progress():
            show(progress.fraction, describe(progress))
