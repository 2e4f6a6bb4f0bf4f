"""A model on disk: a manifest, and the files that it names by their role."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from wordvec.errors import UserError
from wordvec.storage.files import content_key, key_of, share, stored
from wordvec.storage.manifest import Manifest, Record
from wordvec.storage.names import Key, Name
from wordvec.storage.paths import locate
from wordvec.storage.progress import Progress
from wordvec.storage.tensors import Tensors, read_tensors
from wordvec.storage.token_rules import TermKind, TokenRules

Kind = Literal["cbow", "elmo"]


class Training(Record):
    settings: dict[str, Any]
    corpus: str
    """The corpus's fingerprint."""
    progress: Progress


class ModelManifest(Manifest):
    NOUN = "model"
    VERSION = 2

    kind: Kind
    id: Key = ""
    """A hash of the files and the tokenizer. Models with one id give the same vectors."""
    tokenizer: TokenRules = TokenRules()
    terms: TermKind = "words"
    tokens_in_context: bool = False
    """Whether `--unit token` reads a token in its sentence. Releases before 0.3 read it alone."""
    any_case: bool = False
    """Whether `london` finds the row of `London`, as in vectors that were imported since 0.3."""
    architecture: dict[str, Any]
    """What it takes to build the model before its weights are read."""
    table_dim: int | None = None
    """The length of a tuned model's vectors for texts, where that is not the network's own."""
    files: dict[str, Name]
    training: Training | None = None
    tuning: Training | None = None
    metrics: dict[str, float] = Field(default_factory=dict)

    def paths(self) -> set[str]:
        return set(self.files.values())


@dataclass(frozen=True)
class ModelFolder:
    folder: Path
    manifest: ModelManifest

    @classmethod
    def open(cls, path: str | Path) -> "ModelFolder":
        folder = locate(path)
        return cls(folder, ModelManifest.read(folder))

    def has(self, role: str) -> bool:
        return role in self.manifest.files

    def path(self, role: str) -> Path:
        return self.folder / self.manifest.files[role]

    def tensors(self, role: str) -> Tensors:
        return read_tensors(self.path(role))

    def identified(self) -> "ModelFolder":
        """With its id computed from its files."""
        manifest = self.manifest
        content = content_key(*map(self.path, sorted(manifest.files)))
        id_ = key_of(content, manifest.tokenizer, manifest.architecture)
        if manifest.terms != "words":  # ids from before there was a choice stay as they are
            id_ = key_of(id_, manifest.terms, manifest.tokens_in_context)
        return ModelFolder(self.folder, manifest.model_copy(update={"id": id_}))

    def share_files(self, folder: Path, without: Collection[str] = ()) -> dict[str, str]:
        """Give another folder this model's files, except some roles. Returns their entries."""
        files = {role: name for role, name in self.manifest.files.items() if role not in without}
        for role, name in files.items():
            with stored(self.path(role)) as path:
                path.stat()
            share(path, folder / name)
        return files

    def copy_to(self, folder: Path) -> "ModelFolder":
        if folder != self.folder:
            self.share_files(folder)
            self.manifest.write(folder)
        return ModelFolder(folder, self.manifest)

    def require(self, kind: Kind, purpose: str) -> None:
        if self.manifest.kind != kind:
            raise UserError(
                f"{purpose} needs a model of kind {kind}; {self.folder} is {self.manifest.kind}."
            )

    def require_tokenizer(self, tokenizer: TokenRules) -> None:
        """Its version may differ: both give nearly the same words."""
        own = self.manifest.tokenizer
        if (
            own.model_copy(update={"version": tokenizer.version}).model_dump()
            != tokenizer.model_dump()
        ):
            raise UserError(
                f"the corpus was prepared with other tokenizer settings, such as --tokenizer, than "
                f"the model in {self.folder}; prepare it with the model's."
            )
