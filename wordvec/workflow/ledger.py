"""Which documents earlier nights accepted for training, and which they kept out.

A document is known by the hash of its text, wherever it moves. All arrays are sorted.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.corpus.subset import union
from wordvec.evaluation.gate import Verdict
from wordvec.storage.files import key_of
from wordvec.storage.manifest import Manifest
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.names import Name
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table, write_table

SEEN = "seen"
"""The role of a model's file that lists the documents it was trained on."""

_NONE = np.zeros(0, np.uint64)
_EXCERPTS, _EXCERPT_TOKENS = 10_000, 40


class LedgerManifest(Manifest):
    NOUN = "ledger"
    VERSION = 1

    accepted: Name
    kept_out: Name

    def paths(self) -> set[str]:
        return {self.accepted, self.kept_out}


def seen_by(model: ModelFolder | None) -> np.ndarray:
    return model.tensors(SEEN)["documents"] if model and model.has(SEEN) else _NONE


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
        return cls(present, np.intersect1d(accepted, present, assume_unique=True), kept_out)

    @cached_property
    def clean(self) -> np.ndarray:
        """What tonight's candidate may learn from."""
        return np.setdiff1d(self.present, self.kept_out, assume_unique=True)

    def letting_in(self) -> "Ledger":
        return replace(self, accepted=union(self.accepted, self.kept_out), kept_out=_NONE)

    def after(self, verdict: Verdict) -> "Ledger":
        if not verdict.clearly_worse:
            return replace(self, accepted=self.clean)
        suspects = np.setdiff1d(self.clean, self.accepted, assume_unique=True)
        return replace(self, kept_out=union(self.kept_out, suspects))

    def commit(self, output: Output[LedgerManifest], inputs: str, corpus: Corpus) -> None:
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
        output.commit(manifest)
