"""Making a night's candidate: select text, continue the champion on it, tune and align."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.questions import Rates
from wordvec.corpus.subset import build_subset, is_among, questions_of
from wordvec.corpus.vocabulary import Spelling, Vocabulary, count_vocabulary
from wordvec.jobs.remote import on_a_worker
from wordvec.jobs.stage import Stage
from wordvec.jobs.tasks import run_tasks
from wordvec.jobs.train import recipe_class
from wordvec.models.opening import open_embedder
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.tensors import write_tensors
from wordvec.tuning.alignment import align
from wordvec.workflow.steps import Steps

SEEN = "seen"
"""The role of a model's file with the documents it was trained on, and its rates of withholding."""

_REPLAYED_WHOLE = 1_000_000  # tokens: so little text costs next to nothing


def seen_by(model: ModelFolder | None) -> np.ndarray:
    """The sorted hashes of its documents."""
    if model is None or not model.has(SEEN):
        return np.zeros(0, np.uint64)
    return model.tensors(SEEN)["documents"]


def unread_by(model: ModelFolder, subset: Corpus) -> np.ndarray:
    """For each question of the subset, whether the model surely was not trained on it."""
    questions = questions_of(subset)
    if not model.has(SEEN):
        return np.zeros(len(questions), bool)
    seen = model.tensors(SEEN)
    rates = Rates(*seen.get("rates", (0, 0)))  # releases before 0.3 withheld no spans
    withheld = questions["lot"].to_numpy() < rates.of(questions["chinese"].to_numpy())
    return withheld | ~is_among(questions["document"].to_numpy(), seen["documents"])


@dataclass(frozen=True)
class Candidate:
    model: ModelFolder
    subset: Corpus
    """Its documents, less their questions."""


@dataclass(frozen=True)
class Candidates:
    """Makes tonight's candidates, which differ only in their documents."""

    steps: Steps
    corpus: Corpus
    rates: Rates
    champion: ModelFolder | None
    parent: ModelFolder | None
    """The champion, unless training starts afresh."""
    replay: float

    def make(self, documents: np.ndarray, folder: Path) -> Candidate:
        steps, plan, parent = self.steps, self.steps.plan, self.parent
        ((kind, training),) = plan.workflow.trained.items()
        stage, forgotten = Stage("select"), None
        is_new = ~is_among(documents, seen_by(parent))
        clean = tonight = _subset(folder / "corpus-clean", self.corpus, documents, self.rates)
        if parent:
            # The defaults suit the whole corpus: a small night must not be repeated many times.
            defaults = recipe_class(training).plan(clean, training, parent).settings
            fixed = defaults.model_dump(include={"epochs", "min_count"})
            training = training.model_copy(update=fixed)
            share = max(self.replay, _REPLAYED_WHOLE / clean.tokens())
            lots = np.random.default_rng(int(self.corpus.fingerprint, 16)).random(len(documents))
            tonight = _subset(folder / "corpus-tonight", clean, documents[is_new | (lots < share)])
            pretrained = plan.parents.get(kind)
            spared = (
                Vocabulary.of_model(pretrained) if pretrained and pretrained.has("words") else None
            )
            forgotten = on_a_worker(partial(_unheld_words, parent, clean, spared), clean)
        new, tokens = int(is_new.sum()), tonight.tokens()
        note = f"{new:,} new documents; {tokens:,} of {self.corpus.tokens():,} tokens"
        steps.summaries.append(stage.end("done", note, new=new, tokens=tokens))
        start = parent or plan.parents.get(kind)
        model = steps.train(kind, tonight, training, start, forgotten, folder)
        model = steps.tune(model, clean, folder)
        return Candidate(self._aligned(model, clean, documents, folder / "candidate"), clean)

    def _aligned(
        self, model: ModelFolder, clean: Corpus, documents: np.ndarray, out: Path
    ) -> ModelFolder:
        """Turned to face the champion, and with the record of what it has seen."""
        champion = self.champion
        key = key_of(model.manifest.id, champion and champion.manifest.id, clean.fingerprint)
        with writing(out, ModelManifest) as output:
            if not (manifest := output.finished(key)):
                embedder, metrics = open_embedder(model, "auto"), {}
                if champion:
                    old, continues = open_embedder(champion, "auto"), self.parent is not None
                    metrics = align(embedder, old, clean, blends=continues)
                written = embedder.write(out).manifest
                files = written.files | {SEEN: f"{SEEN}-{key}.safetensors"}
                seen = {"documents": documents, "rates": np.array(self.rates)}
                write_tensors(out / files[SEEN], seen)
                changes = {"inputs": key, "files": files, "metrics": written.metrics | metrics}
                manifest = (
                    ModelFolder(out, written.model_copy(update=changes)).identified().manifest
                )
                output.commit(manifest)
        return ModelFolder(out, manifest)


def _subset(out: Path, corpus: Corpus, documents: np.ndarray, rates: Rates | None = None) -> Corpus:
    with writing(out, CorpusManifest) as output:
        return build_subset(output, corpus, documents, partial(run_tasks, "select"), rates)


def _unheld_words(model: ModelFolder, corpus: Corpus, spared: Vocabulary | None) -> pa.ChunkedArray:
    """The model's words that no document holds. Those that came with `init_from` are spared."""
    spelling: Spelling = "word" if model.manifest.kind == "cbow" else "type"
    words = Vocabulary.of_model(model).table["word"]
    is_held = count_vocabulary(corpus, spelling).find(words) >= 0
    if spared:
        is_held |= spared.find(words) >= 0
    return words.filter(~is_held)
