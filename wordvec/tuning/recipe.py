"""`tune`, from a model and a corpus to a new model's files."""

from typing import Any

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary, count_vocabulary
from wordvec.errors import TooSmallError
from wordvec.models.opening import open_embedder
from wordvec.models.pooling import ROLES
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.training import loop
from wordvec.training.group import Group
from wordvec.training.recipe import Recipe
from wordvec.training.vocabulary import choose_vocabulary, default_min_count
from wordvec.training.workspace import Workspace
from wordvec.tuning.settings import TuneSettings

_WANTED_TOKENS = 15_000_000  # a small corpus is repeated until about this many have been read
_FEWEST_DOCUMENTS = 16
_PASSES = 8  # over each batch of text that ELMo has encoded, which is the slow part


class TuneRecipe(Recipe[TuneSettings]):
    STAGE = "tune"

    @staticmethod
    def fixed_by(parent: ModelFolder) -> dict[str, Any]:
        return {}

    @staticmethod
    def defaults(corpus: Corpus, settings: TuneSettings) -> dict[str, Any]:
        return {
            "epochs": min(60, max(3, _WANTED_TOKENS // corpus.tokens())),
            "learning_rate": 0.25,
            "min_count": min(2, default_min_count(corpus.tokens())),
        }

    def prepare(self, workspace: Workspace) -> None:
        if max(self.corpus.documents, self.corpus.tokens() // 1024) < _FEWEST_DOCUMENTS:
            raise TooSmallError(f"tuning needs at least {_FEWEST_DOCUMENTS} documents; add text.")
        words = choose_vocabulary(count_vocabulary(self.corpus, "word"), self.settings, None)
        workspace.write_vocabulary(Vocabulary(words.table.select(["word", "count"])), "word")

    def train(self, workspace: Workspace, group: Group) -> ModelManifest | None:
        import torch

        from wordvec.tuning.contrastive import ContrastiveLearner

        parent, settings = self.parent, self.settings
        assert parent and settings.epochs
        torch.set_num_threads(group.threads)
        torch.manual_seed(settings.seed)
        embedder = open_embedder(parent, group.device)
        embedder.pooling = embedder.fitted_pooling(self.corpus)
        passes = min(_PASSES, settings.epochs) if embedder.reads_sentences else 1
        words = Vocabulary.read(workspace.vocabulary_path)
        learner = ContrastiveLearner(
            embedder, words, workspace.lookup(), settings, self.corpus.tokens(), passes, group
        )
        reads = settings.model_copy(update={"epochs": round(settings.epochs / passes)})
        _, progress = loop.train(learner, workspace, reads, group)
        if group.rank:
            return None
        files = parent.share_files(workspace.folder, without=ROLES)
        files |= learner.pooling().write(workspace.folder, workspace.key)
        return parent.manifest.model_copy(
            update={"inputs": self.key, "files": files, "tuning": self.record(progress)}
        )
