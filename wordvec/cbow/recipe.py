"""`train cbow`, from a corpus to a model's files."""

from typing import Any, Literal

import numpy as np

from wordvec.cbow.collocations import PhraseJoiner, learn_phrases
from wordvec.cbow.publishing import published
from wordvec.cbow.settings import CbowSettings
from wordvec.cbow.subwords import NO_GRAMS, choose_grams
from wordvec.cbow.tables import Tables, padded
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.phrases import PHRASES, Phrases
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import DivergedError
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.progress import Progress
from wordvec.storage.tables import read_table, write_table
from wordvec.storage.tasks import RunTasks
from wordvec.storage.tensors import Tensors
from wordvec.training import loop
from wordvec.training.group import Group
from wordvec.training.order import Intake
from wordvec.training.recipe import Recipe
from wordvec.training.vocabulary import carry_rows, check_fits, choose_vocabulary, default_min_count
from wordvec.training.workspace import Workspace

_WANTED_TOKENS = 50_000_000  # a small corpus is repeated until about this many have been read
_RATES = {"cbow": 0.1, "skipgram": 0.04}
_RATE_CUT, _LEAST_RATE_SHARE = 3, 1e-3
_GPU_SPEED, _THREAD_SPEED = 100_000_000, 5_000_000  # tokens a second
_LEAST_SECONDS = 30


class CbowRecipe(Recipe[CbowSettings]):
    STAGE = "cbow"

    @staticmethod
    def fixed_by(parent: ModelFolder) -> dict[str, Any]:
        parent.require("cbow", "--init-from")
        return dict(parent.manifest.architecture)

    @staticmethod
    def defaults(corpus: Corpus, settings: CbowSettings) -> dict[str, Any]:
        softmax = settings.objective == "softmax"
        wanted = _WANTED_TOKENS // (100 if softmax else 1)
        rate = (
            0.01 if softmax else _RATES[settings.architecture] * min(1, 100 / settings.dim) ** 0.25
        )
        return {
            "epochs": min(100, max(5, wanted // corpus.tokens())),
            "learning_rate": rate,
            "min_count": default_min_count(corpus.tokens()),
        }

    def useful_workers(self, device: Literal["cpu", "cuda"], threads: int) -> int:
        """Each must train for long enough to make up for its start, and for merging the table."""
        assert self.settings.epochs
        speed = _GPU_SPEED if device == "cuda" else _THREAD_SPEED * threads
        if self.settings.objective == "softmax":
            speed //= 100
        return self.settings.epochs * self.corpus.tokens() // (speed * _LEAST_SECONDS)

    def prepare(self, workspace: Workspace, run: RunTasks) -> None:
        settings = self.settings
        known = self.inherited_words()
        counted = workspace.count("word", "all", run)
        if settings.phrases:
            inherited = Phrases.of_model(self.parent) if self.parent else None
            phrases, phrase_counts = learn_phrases(self.corpus, counted, settings, inherited)
            counted = counted.plus(phrase_counts)
        words = choose_vocabulary(counted, settings, known)
        if settings.phrases:
            with_rows = phrases.table.filter(words.find(phrases.table["word"]) >= 0)
            write_table(workspace.path(PHRASES, "parquet"), with_rows)
        grams = choose_grams(words, 2 * settings.max_vocab) if settings.subwords else NO_GRAMS
        table_bytes = 4 * padded(settings.dim) * (2 * len(words) + len(grams))
        check_fits(
            table_bytes * (5 if settings.objective == "softmax" else 3),
            "lower --max-vocab or --dim",
        )
        workspace.write_vocabulary(words, "word", run)
        grams.write(workspace.path("grams", "parquet"))

    def train(self, workspace: Workspace, group: Group) -> ModelManifest | None:
        words = Vocabulary.read(workspace.vocabulary_path)
        tables = Tables(words, Vocabulary.read(workspace.path("grams", "parquet")), self.settings)
        run = self._softmax if self.settings.objective == "softmax" else self._negative
        weights, progress, metrics = run(tables, workspace, group)
        if group.rank:
            return None
        files = {
            "words": workspace.vocabulary_path.name,
            "grams": workspace.path("grams", "parquet").name,
        }
        if self.settings.phrases:
            files[PHRASES] = workspace.path(PHRASES, "parquet").name
        files |= workspace.write_tensors("weights", weights)
        files |= workspace.write_tensors("vectors", published(tables, weights))
        architecture = self.settings.model_dump(
            include={"dim", "subwords", "architecture", "objective", "phrases"}
        )
        words_read = float(words.table["recent"].to_numpy().sum()) * progress.epochs
        metrics |= {"vocabulary": len(words), "words_per_second": words_read / progress.seconds}
        return self.manifest("cbow", architecture, files, progress, metrics)

    def _intake(self, tables: Tables, workspace: Workspace) -> Intake:
        joiner = None
        if self.settings.phrases:
            phrases = Phrases(read_table(workspace.path(PHRASES, "parquet")))
            joiner = PhraseJoiner(phrases, tables.words)
        return Intake("all", workspace.lookup().positions_in_shard, rewrite=joiner)

    def _first_table(self, tables: Tables) -> np.ndarray:
        table = tables.initial()
        if parent := self.parent:
            # Imported vectors come without raw tables.
            old = (
                parent.tensors("weights")
                if parent.has("weights")
                else {"input": parent.tensors("vectors")["words"]}
            )
            for name, part in tables.split(table).items():
                if name in old and len(part):
                    names, role = (
                        (tables.grams, "grams") if name == "grams" else (tables.words, "words")
                    )
                    carry_rows(part, names, old[name], Vocabulary.of_model(parent, role))
        return table

    def _negative(
        self, tables: Tables, workspace: Workspace, group: Group
    ) -> tuple[Tensors, Progress, dict[str, float]]:
        from wordvec.cbow.negative import NegativeSampling

        assert self.settings.epochs is not None
        total = self.settings.epochs * self.corpus.tokens()
        default_rate = self.defaults(self.corpus, self.settings)["learning_rate"]
        share = 1.0 if self.settings.learning_rate == default_rate else None
        intake = self._intake(tables, workspace)
        while True:
            learner = NegativeSampling(
                tables, self._first_table(tables), intake, total, group, share
            )
            try:
                resumes = share in {None, 1}
                state, progress = loop.train(
                    learner, workspace, self.settings, group, resumes=resumes
                )
                break
            except DivergedError:
                # The default suits language. Text with few words, such as DNA, may need less.
                if share is None or learner.rate_share < _LEAST_RATE_SHARE:
                    raise
                share = learner.rate_share / _RATE_CUT
        lowered = (
            {"learning_rate": default_rate * learner.rate_share} if learner.rate_share < 1 else {}
        )
        return tables.split(state["table"]), progress, learner.metrics() | lowered

    def _softmax(
        self, tables: Tables, workspace: Workspace, group: Group
    ) -> tuple[Tensors, Progress, dict[str, float]]:
        from wordvec.cbow.softmax import FullSoftmax

        counts = tables.words.counts
        weights = tables.split(self._first_table(tables))
        weights["bias"] = np.log(counts / counts.sum()).astype(np.float32)
        if self.parent and self.parent.has("weights"):
            carry_rows(
                weights["bias"],
                tables.words,
                self.parent.tensors("weights")["bias"],
                Vocabulary.of_model(self.parent),
            )
        learner = FullSoftmax(weights, self.settings, self._intake(tables, workspace), group)
        state, progress = loop.train(learner, workspace, self.settings, group)
        return weights | {name: state[name] for name in ("input", "output", "bias")}, progress, {}
