"""A night: continue the champion on new text, and publish the candidate only if it is better.

The champion is the model of the published vectors; the alias in MLflow follows it. Every step can
be repeated, and the ledger is committed last.
"""

from functools import partial
from pathlib import Path

import numpy as np

from wordvec.api import FoundModel, find_model
from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.subset import build_subset, document_hashes, is_among
from wordvec.errors import DamagedError, TooSmallError, UserError
from wordvec.evaluation.gate import Verdict, held_out_set, judge
from wordvec.jobs.stage import Stage
from wordvec.jobs.tasks import run_tasks
from wordvec.jobs.train import recipe_class
from wordvec.models.opening import open_embedder
from wordvec.registry.versions import CHAMPION, make_champion
from wordvec.storage.files import key_of
from wordvec.storage.manifest import MANIFEST
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.tensors import write_tensors
from wordvec.tuning.alignment import align
from wordvec.workflow.ledger import SEEN, Ledger, LedgerManifest, seen_by
from wordvec.workflow.settings import NightlySettings
from wordvec.workflow.steps import Steps

_REPLAYED_WHOLE = 1_000_000  # tokens: so little text costs next to nothing


def run_night(steps: Steps) -> None:
    plan, workflow = steps.plan, steps.plan.workflow
    (kind,), settings = workflow.trained, workflow.nightly
    assert settings
    corpus = steps.prepare()
    champion = _champion(steps, kind)
    with writing(plan.workdir / "ledger", LedgerManifest) as output:
        inputs = key_of(corpus.fingerprint, settings)
        ledger = None
        if champion and output.finished(inputs):
            Stage("gate").end("unchanged", "no new text")
        else:
            ledger = Ledger.read(output, document_hashes(corpus), champion and champion.model)
            ledger = ledger.letting_in() if settings.let_in else ledger
            champion, ledger = _challenge(steps, corpus, champion, ledger, settings)
        assert champion
        collection = steps.embed(champion)
        if ledger:
            ledger.commit(output, inputs, corpus)
    if collection.manifest.model_source.startswith(f"models:/{plan.registered_name(kind)}/"):
        with plan.store.connected() as client:
            make_champion(client, collection.manifest.model_source, gated=True)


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


def _challenge(
    steps: Steps,
    corpus: Corpus,
    champion: FoundModel | None,
    ledger: Ledger,
    settings: NightlySettings,
) -> tuple[FoundModel, Ledger]:
    """The model to publish, and the ledger after tonight's verdict."""
    old = champion and champion.model
    try:
        candidate, drift = _candidate(steps, corpus, old, ledger, settings)
    except TooSmallError as reason:
        if champion is None:
            raise
        steps.summaries.append(Stage("gate").end("skipped", str(reason), promoted=False))
        return champion, ledger
    kind = candidate.manifest.kind
    if champion is None and _champion(steps, kind):
        raise UserError("MLflow did not name its champion when the night began; run again.")
    steps.models[kind] = candidate
    steps.evaluate(kind, candidate)
    if old:
        steps.evaluate("champion", old)

    stage = Stage("gate")
    verdict = Verdict(promote=True, reason="the first model becomes the champion")
    if old:
        data = steps.plan.gate_set or held_out_set(corpus, ledger.accepted)
        verdict = judge(
            open_embedder(candidate, "auto"), open_embedder(old, "auto"), data, settings
        )
    ledger = ledger.after(verdict)
    note = verdict.reason + ("" if drift is None else f"; drift {drift:.3f}")
    if len(ledger.kept_out):
        note += (
            f"; {len(ledger.kept_out):,} documents are kept out of training (listed in "
            f"{steps.plan.workdir / 'ledger'}; nightly.let_in=true accepts them)"
        )
    facts = {"promoted": verdict.promote, "drift": drift, "kept_out": len(ledger.kept_out)}
    steps.summaries.append(stage.end("done", note, scores=verdict.scores, **facts))

    if champion and not verdict.promote:
        steps.register(champions=False, versions=False)
        return champion, ledger
    return FoundModel(candidate, steps.register(champions=False)[kind]), ledger


def _candidate(
    steps: Steps,
    corpus: Corpus,
    champion: ModelFolder | None,
    ledger: Ledger,
    settings: NightlySettings,
) -> tuple[ModelFolder, float | None]:
    plan = steps.plan
    ((kind, training),) = plan.workflow.trained.items()
    parent = None if settings.from_scratch else champion
    is_new = ~is_among(ledger.clean, seen_by(parent))
    if not is_new.any():
        raise TooSmallError("there is no text that the champion has not seen")

    def subset(name: str, documents: np.ndarray) -> Corpus:
        with_held_out = plan.gate_set is not None
        if with_held_out and len(documents) == len(ledger.present):
            return corpus
        with writing(plan.workdir / name, CorpusManifest) as output:
            run = partial(run_tasks, stage.name)
            return build_subset(output, corpus, documents, run, with_held_out=with_held_out)

    stage = Stage("select")
    clean = tonight = subset("corpus-clean", ledger.clean)
    if parent:
        # The defaults suit the whole corpus: a small night must not be repeated many times over.
        defaults = recipe_class(training).plan(clean, training, parent).settings
        training = training.model_copy(update=defaults.model_dump(include={"epochs", "min_count"}))
        share = max(settings.replay, _REPLAYED_WHOLE / clean.tokens())
        lots = np.random.default_rng(int(corpus.fingerprint, 16)).random(len(ledger.clean))
        tonight = subset("corpus-tonight", ledger.clean[is_new | (lots < share)])
    note = f"{is_new.sum():,} new documents; {tonight.tokens():,} of {corpus.tokens():,} tokens"
    steps.summaries.append(stage.end("done", note, new=int(is_new.sum()), tokens=tonight.tokens()))
    model = steps.train(kind, tonight, training, parent or plan.parents.get(kind))
    return _aligned(steps.tune(model, clean), champion, clean, ledger, plan.workdir / "candidate")


def _aligned(
    model: ModelFolder, champion: ModelFolder | None, corpus: Corpus, ledger: Ledger, out: Path
) -> tuple[ModelFolder, float | None]:
    """Turned to face the champion, and with the list of the documents that it has seen."""
    key = key_of(model.manifest.id, champion and champion.manifest.id)
    with writing(out, ModelManifest) as output:
        if not (manifest := output.finished(key)):
            embedder = open_embedder(model, "auto")
            metrics = align(embedder, open_embedder(champion, "auto"), corpus) if champion else {}
            written = embedder.write(out).manifest
            files = written.files | {SEEN: f"{SEEN}-{key}.safetensors"}
            write_tensors(out / files[SEEN], {"documents": ledger.clean})
            changes = {"inputs": key, "files": files, "metrics": written.metrics | metrics}
            manifest = ModelFolder(out, written.model_copy(update=changes)).identified().manifest
            output.commit(manifest)
    return ModelFolder(out, manifest), manifest.metrics.get("drift")
