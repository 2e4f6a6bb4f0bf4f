"""One training from start to finish, as the job that runs it sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import UserError
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import Kind, ModelFolder, ModelManifest, Training
from wordvec.storage.progress import Progress
from wordvec.storage.tasks import RunTasks
from wordvec.training.group import Group
from wordvec.training.settings import TrainSettings
from wordvec.training.workspace import Workspace

S = TypeVar("S", bound=TrainSettings)

UsefulWorkers = Callable[[Literal["cpu", "cuda"], int], int]
"""From the device and each worker's threads to the most workers that still make work faster."""


@dataclass(frozen=True)
class Recipe(ABC, Generic[S]):
    """Call `plan` and `prepare` once, then `train` on every worker."""

    STAGE: ClassVar[str]

    corpus: Corpus
    settings: S
    """With every default filled in."""
    parent: ModelFolder | None
    given: frozenset[str] = field(default=frozenset(), kw_only=True)
    """The settings that the user chose."""
    forgotten: pa.ChunkedArray | None = field(default=None, kw_only=True)
    """Words of the parent that get no row, unless this corpus has them."""

    @classmethod
    def plan(cls, corpus: Corpus, settings: S, parent: ModelFolder | None = None) -> Self:
        if parent:
            parent.require_tokenizer(corpus.manifest.tokenizer)
        given = {
            name: v
            for name in settings.model_fields_set
            if (v := getattr(settings, name)) is not None
        }
        fixed = cls.fixed_by(parent) if parent else {}
        for name, value in fixed.items():
            if given.get(name, value) != value:
                raise UserError(
                    f"--{name.replace('_', '-')} is {given[name]}, but the model to continue has "
                    f"{value}; leave the setting out."
                )
        defaults = cls.defaults(corpus, settings.model_copy(update=fixed))
        return cls(corpus, settings.parse(defaults | given | fixed), parent, given=frozenset(given))

    @property
    def key(self) -> str:
        settings = self.settings.defining() | {"init_from": self.parent and self.parent.manifest.id}
        if self.forgotten:
            settings["forgotten"] = key_of(self.forgotten.to_pylist())
        return key_of(self.STAGE, self.corpus.fingerprint, settings)

    def inherited_words(self) -> Vocabulary | None:
        if self.parent is None or not self.parent.has("words"):
            return None
        words = Vocabulary.of_model(self.parent)
        if self.forgotten is None:
            return words
        is_forgotten = pc.is_in(words.table["word"], self.forgotten.combine_chunks())
        return Vocabulary(words.table.filter(pc.invert(is_forgotten)))

    @staticmethod
    @abstractmethod
    def fixed_by(parent: ModelFolder) -> dict[str, Any]:
        """The settings that a continued model keeps."""

    @staticmethod
    @abstractmethod
    def defaults(corpus: Corpus, settings: S) -> dict[str, Any]:
        """Values for the settings whose default depends on the corpus or on other settings."""

    @abstractmethod
    def useful_workers(self, device: Literal["cpu", "cuda"], threads: int) -> int:
        """See `UsefulWorkers`."""

    @abstractmethod
    def prepare(self, workspace: Workspace, run: RunTasks) -> None:
        """Write the vocabulary, and refuse what cannot be trained."""

    @abstractmethod
    def train(self, workspace: Workspace, group: Group) -> ModelManifest | None:
        """Train. The first worker writes the model's files and returns their manifest."""

    def record(self, progress: Progress) -> Training:
        settings = self.settings.model_dump(mode="json")
        return Training(settings=settings, corpus=self.corpus.fingerprint, progress=progress)

    def manifest(
        self,
        kind: Kind,
        architecture: dict[str, Any],
        files: dict[str, str],
        progress: Progress,
        metrics: dict[str, float],
    ) -> ModelManifest:
        return ModelManifest(
            inputs=self.key,
            kind=kind,
            tokenizer=self.corpus.manifest.tokenizer,
            architecture=architecture,
            files=files,
            training=self.record(progress),
            metrics=metrics,
        )
