"""Which documents earlier nights accepted for training, and which they kept out.

A document is known by the hash of its text, wherever it moves. All arrays are sorted.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pyarrow as pa

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.corpus.subset import union
from wordvec.storage.files import key_of
from wordvec.storage.manifest import Manifest
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.names import Key, Name
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table, write_table
from wordvec.workflow.candidate import seen_by

_NONE = np.zeros(0, np.uint64)
_EXCERPTS, _EXCERPT_TOKENS = 10_000, 40


class LedgerManifest(Manifest):
    NOUN = "ledger"
    VERSION = 1

    accepted: Name
    kept_out: Name
    champion: Key | None = None
    champion_since: datetime | None = None
    blocked: str | None = None
    """Why the last candidate could not replace a champion that it should have."""

    def paths(self) -> set[str]:
        return {self.accepted, self.kept_out}


@dataclass(frozen=True)
class Ledger:
    present: np.ndarray
    accepted: np.ndarray
    kept_out: np.ndarray

    @classmethod
    def read(
        cls, output: Output[LedgerManifest], present: np.ndarray, champion: ModelFolder | None
    ) -> "Ledger":
        accepted, kept_out = seen_by(champion), _NONE
        if stored := output.previous:
            earlier, kept_out = (
                read_table(output.folder / name, ["document"])["document"].to_numpy()
                for name in (stored.accepted, stored.kept_out)
            )
            accepted = union(accepted, earlier)
        accepted, kept_out = (
            np.intersect1d(hashes, present, assume_unique=True) for hashes in (accepted, kept_out)
        )
        return cls(present, accepted, kept_out)

    @cached_property
    def clean(self) -> np.ndarray:
        """What tonight's candidate may learn from."""
        return np.setdiff1d(self.present, self.kept_out, assume_unique=True)

    def letting_in(self) -> "Ledger":
        return replace(self, accepted=union(self.accepted, self.kept_out), kept_out=_NONE)

    @property
    def new(self) -> np.ndarray:
        """What no night has accepted or kept out yet."""
        return np.setdiff1d(self.clean, self.accepted, assume_unique=True)

    def keeping_out(self, documents: np.ndarray) -> "Ledger":
        return replace(self, kept_out=union(self.kept_out, documents))

    def accepting(self) -> "Ledger":
        return replace(self, accepted=self.clean)

    def write(self, output: Output[LedgerManifest], inputs: str, corpus: Corpus) -> LedgerManifest:
        """For the caller to commit."""
        key = key_of(inputs, output.previous)
        manifest = LedgerManifest(
            inputs=inputs, accepted=f"accepted-{key}.parquet", kept_out=f"keptout-{key}.parquet"
        )
        excerpts = {
            window.document: " ".join(window.tokens[:_EXCERPT_TOKENS])
            for window in window_texts(corpus, "all", self.kept_out, _EXCERPTS)
        }
        texts = pa.array(map(excerpts.get, self.kept_out.tolist()), pa.string())
        write_table(output.folder / manifest.accepted, pa.table({"document": self.accepted}))
        write_table(
            output.folder / manifest.kept_out,
            pa.table({"document": self.kept_out, "excerpt": texts}),
        )
        return manifest
