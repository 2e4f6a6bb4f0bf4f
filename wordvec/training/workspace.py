"""The files of one training. They carry its key, so no other training takes them for its own."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from wordvec.corpus.corpus import Corpus, Split
from wordvec.corpus.vocabulary import Lookup, Spelling, Vocabulary, count_vocabulary, sum_counts
from wordvec.storage.files import key_of, write_text
from wordvec.storage.progress import Progress
from wordvec.storage.tables import read_table
from wordvec.storage.tasks import RunTasks
from wordvec.storage.tensors import Tensors, read_tensors, write_tensors

_PART_SHARDS, _MOST_PARTS = 16, 200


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

    def count(self, spelling: Spelling, split: Split, run: RunTasks) -> Vocabulary:
        """The corpus's words. Each task counts some shards."""
        parts = self._parts("counts", "parquet")
        if len(parts) == 1:
            return count_vocabulary(self.corpus, spelling, split)
        run([partial(self._write_counts, *part, spelling, split) for part in parts])
        words = sum_counts(read_table(path) for path, _ in parts)
        for path, _ in parts:
            path.unlink()
        return words

    def write_vocabulary(self, vocabulary: Vocabulary, spelling: Spelling, run: RunTasks) -> None:
        """With the lookup, of which each task writes a part."""
        vocabulary.write(self.vocabulary_path)
        run(
            [
                partial(self._write_lookup, *part, spelling)
                for part in self._parts("lookup", "arrow")
            ]
        )

    def lookup(self) -> Lookup:
        return Lookup((path for path, _ in self._parts("lookup", "arrow")), self.corpus)

    def _parts(self, label: str, suffix: str) -> list[tuple[Path, slice]]:
        """A file for each run of shards."""
        shards = len(self.corpus.shards)
        size = max(_PART_SHARDS, -(-shards // _MOST_PARTS))
        return [
            (
                self.folder / f"{label}-{key_of(self.key, first)}.{suffix}",
                slice(first, first + size),
            )
            for first in range(0, shards, size)
        ]

    def _write_counts(self, path: Path, shards: slice, spelling: Spelling, split: Split) -> None:
        count_vocabulary(self.corpus, spelling, split, shards).write(path)

    def _write_lookup(self, path: Path, shards: slice, spelling: Spelling) -> None:
        vocabulary = Vocabulary.read(self.vocabulary_path)
        Lookup.write_part(path, self.corpus, shards, vocabulary, spelling)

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
