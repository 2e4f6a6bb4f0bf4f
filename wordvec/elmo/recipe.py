"""`train elmo`, from a corpus to a model's files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.elmo import batches
from wordvec.elmo.settings import Architecture, ElmoSettings, preset
from wordvec.errors import UserError
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.tasks import RunTasks
from wordvec.training import loop
from wordvec.training.group import Group
from wordvec.training.recipe import Recipe
from wordvec.training.vocabulary import carry_rows, check_fits, choose_vocabulary, default_min_count
from wordvec.training.workspace import Workspace

if TYPE_CHECKING:
    from wordvec.elmo.language_model import LanguageModel

_WANTED_TOKENS = 3_000_000  # a small corpus is repeated until about this many have been read
_MOST_EPOCHS = 10
_FEWEST_STEPS = 500


@dataclass(frozen=True)
class ElmoRecipe(Recipe[ElmoSettings]):
    STAGE = "elmo"

    word_vectors: ModelFolder | None = None

    @property
    def key(self) -> str:
        return key_of(super().key, self.word_vectors and self.word_vectors.manifest.id)

    @staticmethod
    def fixed_by(parent: ModelFolder) -> dict[str, Any]:
        parent.require("elmo", "--init-from")
        shape = Architecture.model_validate(parent.manifest.architecture)
        size = shape.size or (
            "small" if shape.cells <= 1024 else "medium" if shape.cells <= 2048 else "original"
        )
        return {"size": size, "layers": shape.layers, "token_encoder": shape.token_encoder}

    @staticmethod
    def defaults(corpus: Corpus, settings: ElmoSettings) -> dict[str, Any]:
        if settings.word_vectors and settings.token_encoder != "words":
            raise UserError("--word-vectors needs --token-encoder words.")
        tokens, usual = corpus.tokens("training"), preset(settings.size)
        epochs = (
            _MOST_EPOCHS
            if settings.max_minutes
            else min(_MOST_EPOCHS, -(-_WANTED_TOKENS // tokens))
        )
        step = tokens * (settings.epochs or epochs) // _FEWEST_STEPS
        return usual.model_dump(exclude={"architecture"}) | {
            "epochs": epochs,
            "batch_tokens": max(256, min(usual.batch_tokens, step)),
            # Some types must stay unknown, or the model learns that it will never meet one.
            "min_count": max(default_min_count(tokens), 2 if tokens >= 1000 else 1),
        }

    def useful_workers(self, device: Literal["cpu", "cuda"], threads: int) -> int:
        return batches.useful_workers(self.settings, self._tokens, device)

    @property
    def _tokens(self) -> int:
        assert self.settings.epochs
        return self.settings.epochs * self.corpus.tokens("training")

    def _settings_for(self, group: Group) -> ElmoSettings:
        """With the default batch and rate fitted to the workers."""
        settings = self.settings
        if "batch_tokens" in self.given:
            return settings
        assert settings.learning_rate
        tokens, factor = batches.shared_among(group.size, group.device, settings, self._tokens)
        rate = settings.learning_rate * (1 if "learning_rate" in self.given else factor)
        return settings.model_copy(update={"batch_tokens": tokens, "learning_rate": rate})

    def prepare(self, workspace: Workspace, run: RunTasks) -> None:
        known = self.inherited_words()
        types = choose_vocabulary(workspace.count("type", "training", run), self.settings, known)
        shape = self._architecture(types)
        weights = 4 * 2 * shape.layers * 9 * shape.cells * shape.projection
        check_fits(
            4 * (weights + 2 * len(types) * (shape.projection + shape.word_dim)),
            "lower --max-vocab or --size",
        )
        workspace.write_vocabulary(types, "type", run)

    def train(self, workspace: Workspace, group: Group) -> ModelManifest | None:
        import torch

        from wordvec.elmo.encoder import Encoder
        from wordvec.elmo.language_model import target_counts
        from wordvec.elmo.learner import ElmoLearner
        from wordvec.elmo.perplexity import held_out_perplexity
        from wordvec.training.stepper import to_arrays

        torch.set_num_threads(group.threads)
        torch.manual_seed(self.settings.seed)
        types = Vocabulary.read(workspace.vocabulary_path)
        counts = target_counts(types, self.corpus.tokens("training"))
        model = self._first_model(types, counts)
        learner = ElmoLearner(model, self._settings_for(group), counts, workspace.lookup(), group)
        _, progress = loop.train(learner, workspace, self.settings, group)
        if group.rank:
            return None
        files = {"words": workspace.vocabulary_path.name}
        files |= workspace.write_tensors("network", to_arrays(model.network))
        files |= workspace.write_tensors("softmax", to_arrays(model.softmax) | {"counts": counts})
        encoder = Encoder(model.network, group.device)
        metrics = held_out_perplexity(encoder, model.softmax.weight, counts, types, self.corpus)
        metrics |= {"vocabulary": len(types)}
        return self.manifest("elmo", model.network.shape.model_dump(), files, progress, metrics)

    def _architecture(self, types: Vocabulary) -> Architecture:
        settings = self.settings
        if self.parent:
            shape = Architecture.model_validate(self.parent.manifest.architecture)
        else:
            shape = preset(settings.size).architecture
            word_dim = 0
            if self.word_vectors:
                word_dim = self.word_vectors.manifest.architecture["dim"]
            elif settings.token_encoder == "words":
                word_dim = shape.projection
            chosen = {"layers": settings.layers, "token_encoder": settings.token_encoder}
            shape = shape.model_copy(update=chosen | {"word_dim": word_dim})
        return shape.model_copy(update={"words": len(types)}) if shape.word_dim else shape

    def _first_model(self, types: Vocabulary, counts: np.ndarray) -> "LanguageModel":
        from wordvec.elmo.language_model import FIRST_WORD, LanguageModel
        from wordvec.elmo.network import Network
        from wordvec.elmo.words import SPECIAL_ROWS
        from wordvec.training.stepper import to_arrays

        assert self.settings.dropout is not None
        model = LanguageModel(
            Network(self._architecture(types), types), counts, self.settings.dropout
        )
        weights = to_arrays(model)  # views: writing to them sets the model's weights
        if parent := self.parent:
            special_rows = {
                "softmax.weight": FIRST_WORD,
                "network.encoder.table.weight": SPECIAL_ROWS,
            }
            old = {f"network.{name}": array for name, array in parent.tensors("network").items()}
            if parent.has("softmax"):
                old["softmax.weight"] = parent.tensors("softmax")["weight"]
            for name, array in old.items():
                if special := special_rows.get(name):
                    weights[name][:special] = array[:special]
                    carry_rows(
                        weights[name][special:], types, array[special:], Vocabulary.of_model(parent)
                    )
                else:
                    weights[name][:] = array
        elif self.word_vectors:
            vectors = self.word_vectors.tensors("vectors")["words"]
            unit = vectors / np.maximum(1e-9, np.linalg.norm(vectors, axis=1, keepdims=True))
            folded = Vocabulary.of([type_.lower() for type_ in types.words], types.counts)
            table = weights["network.encoder.table.weight"][SPECIAL_ROWS:]
            carry_rows(
                table,
                folded,
                unit * 0.5 * unit.shape[1] ** 0.5,
                Vocabulary.of_model(self.word_vectors),
            )
        return model
