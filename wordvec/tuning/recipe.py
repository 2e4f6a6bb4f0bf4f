"""`tune`, from a model and a corpus to a new model's files."""

from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import TooSmallError, UserError
from wordvec.models.opening import open_embedder
from wordvec.models.pooling import ROLES
from wordvec.storage.files import content_key, key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.paths import local_path
from wordvec.storage.tables import read_schema, write_table
from wordvec.storage.tasks import RunTasks
from wordvec.text.tokenizer import Tokenizer
from wordvec.training.group import Group
from wordvec.training.recipe import Recipe
from wordvec.training.workspace import Workspace
from wordvec.tuning.pairs import check_pairs, pair_files, read_pairs
from wordvec.tuning.settings import TuneSettings

_FEWEST_DOCUMENTS = 16
_TEACHING_WORKERS = 8
_FEW_TOKENS = 3_000_000
_SMALL, _LARGE = 10_000, 100_000  # documents


class TuneRecipe(Recipe[TuneSettings]):
    STAGE = "tune"

    @staticmethod
    def fixed_by(parent: ModelFolder) -> dict[str, Any]:
        return {}

    @staticmethod
    def defaults(corpus: Corpus, settings: TuneSettings) -> dict[str, Any]:
        # Many documents bear larger steps, and need them.
        rate = np.interp(np.log(corpus.documents), np.log([_SMALL, _LARGE]), [0.026, 0.1])
        return {
            "learning_rate": round(float(rate), 3),
            "min_count": 1 if corpus.tokens() < _FEW_TOKENS else 2,
        }

    @classmethod
    def plan(
        cls, corpus: Corpus, settings: TuneSettings, parent: ModelFolder | None = None
    ) -> Self:
        return super().plan(corpus, checked(settings), parent)

    @cached_property
    def key(self) -> str:
        """Pairs and a teacher's folder count by their content, wherever they lie."""
        settings, contents = self.settings, {}
        if settings.pairs:
            contents["pairs"] = content_key(*(f.path for f in pair_files(settings.pairs).files))
        if settings.teacher and (folder := Path(settings.teacher)).is_dir():
            contents["teacher"] = content_key(*sorted(filter(Path.is_file, folder.rglob("*"))))
        assert self.parent
        defining = settings.defining() | contents
        return key_of(self.STAGE, self.corpus.fingerprint, self.parent.manifest.id, defining)

    def useful_workers(self, device: Literal["cpu", "cuda"], threads: int) -> int:
        """Its steps are few, and each would send most of the table. Only a teacher divides well."""
        return _TEACHING_WORKERS if self.settings.teacher else 1

    def prepare(self, workspace: Workspace, run: RunTasks) -> None:
        if max(self.corpus.documents, self.corpus.tokens() // 1024) < _FEWEST_DOCUMENTS:
            raise TooSmallError(f"tuning needs at least {_FEWEST_DOCUMENTS} documents; add text.")
        if self.settings.pairs:
            pairs, unusable = read_pairs(self.settings.pairs, self.settings.seed)
            counts = {"pairs": str(len(pairs)), "rejected_pairs": str(unusable)}
            write_table(workspace.path("pairs", "parquet"), pairs.replace_schema_metadata(counts))
        workspace.write_vocabulary(Vocabulary.empty(), "word", run)

    def train(self, workspace: Workspace, group: Group) -> ModelManifest | None:
        from wordvec.tuning.fitting import fit

        parent = self.parent
        assert parent
        embedder = open_embedder(parent, group.device)
        embedder.tokenizer = Tokenizer(self.corpus.manifest.tokenizer)
        progress = fit(embedder, workspace, self.settings, group)
        if group.rank:
            return None
        assert embedder.table
        files = parent.share_files(workspace.folder, without=ROLES)
        files |= embedder.pooling.write(workspace.folder, workspace.key)
        files |= embedder.table.write(workspace.folder, workspace.key)
        counts = {"terms": len(embedder.table.keys), "pairs": 0, "rejected_pairs": 0}
        if self.settings.pairs:
            noted = read_schema(workspace.path("pairs", "parquet")).metadata
            counts |= {name.decode(): int(count) for name, count in noted.items()}
        changes = {
            "inputs": workspace.key,
            "files": files,
            "tokenizer": self.corpus.manifest.tokenizer,
            "table_dim": embedder.table.dim,
            "tuning": self.record(progress),
            "metrics": parent.manifest.metrics | counts,
        }
        return parent.manifest.model_copy(update=changes)


def checked(settings: TuneSettings) -> TuneSettings:
    """Refuse pairs or a teacher that cannot be used. A teacher's folder gets its absolute path."""
    if settings.pairs:
        check_pairs(settings.pairs)
    if not settings.teacher:
        return settings
    if find_spec("sentence_transformers") is None:
        raise UserError("--teacher needs sentence-transformers: pip install 'wordvec[teacher]'.")
    folder = local_path(settings.teacher)
    if folder.is_dir():
        return settings.model_copy(update={"teacher": str(folder)})
    if settings.teacher.startswith((".", "/", "~")):
        raise UserError(f"--teacher {settings.teacher}: no such folder.")
    return settings
