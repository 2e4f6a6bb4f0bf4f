"""The files of one training. They carry its key, so no other training takes them for its own."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Lookup, Spelling, Vocabulary
from wordvec.storage.files import write_text
from wordvec.storage.progress import Progress
from wordvec.storage.tensors import Tensors, read_tensors, write_tensors


@dataclass(frozen=True)
class Workspace:
    corpus: Corpus
    folder: Path
    key: str

    def path(self, label: str, suffix: str) -> Path:
        return self.folder / f"{label}-{self.key}.{suffix}"

    @property
    def vocabulary_path(self) -> Path:
        return self.path("words", "parquet")

    def write_vocabulary(self, vocabulary: Vocabulary, spelling: Spelling) -> None:
        Lookup.write(self.path("lookup", "arrow"), self.corpus, vocabulary, spelling)
        vocabulary.write(self.vocabulary_path)

    def lookup(self) -> Lookup:
        return Lookup(self.path("lookup", "arrow"), self.corpus)

    def write_tensors(self, role: str, tensors: Tensors) -> dict[str, str]:
        """Store one of the model's files; returns its entry for the manifest."""
        path = self.path(role, "safetensors")
        write_tensors(path, tensors)
        return {role: path.name}

    def write_checkpoint(self, state: Tensors, progress: Progress) -> None:
        record = np.frombuffer(progress.model_dump_json().encode(), np.uint8)
        write_tensors(self._checkpoint_path, state | {"progress": record})

    def read_checkpoint(self) -> tuple[Tensors, Progress] | None:
        if not self.has_checkpoint:
            return None
        state = read_tensors(self._checkpoint_path)
        return state, Progress.model_validate_json(state.pop("progress").tobytes())

    @property
    def has_checkpoint(self) -> bool:
        return self._checkpoint_path.exists()

    def write_progress(self, progress: Progress) -> None:
        write_text(self.path("progress", "json"), progress.model_dump_json())

    def read_progress(self) -> Progress | None:
        return Progress.stored_in(self.path("progress", "json"))

    @property
    def _checkpoint_path(self) -> Path:
        return self.path("checkpoint", "safetensors")
