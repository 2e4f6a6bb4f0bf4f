"""What `tune` learns: a row for each search term.

    sum(text) = sum over its distinct terms t of  saturated(count of t) * row(t)

A term without a row has a random one that follows from its key, so it matches itself alone. In a
document, the first terms count more, and the last coordinate is the constant `padding`. That is 0
in every row and every query, and keeps a short document from matching better than a long one only
because it is short.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wordvec.corpus.windows import find_rows
from wordvec.models.sums import saturated_sums
from wordvec.models.term_runs import TermRuns
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.tensors import write_tensors

ROLE = "terms"


def random_rows(keys: np.ndarray, dim: int) -> np.ndarray:
    """For each key, the same random signs on every machine, as a row of unit length."""
    counters = np.arange(1, -(-dim // 64) + 1, dtype=np.uint64)
    bits = keys[:, None] + counters * np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits = (bits ^ bits >> np.uint64(31)).astype("<u8")
    signs = np.unpackbits(bits.view(np.uint8), axis=1, count=dim).astype(np.float32)
    return (signs - 0.5) * np.float32(2 / dim**0.5)


@dataclass(frozen=True)
class TermTable:
    """The defaults are those of the tables that releases before 0.3 made."""

    keys: np.ndarray  # (terms,), sorted
    rows: np.ndarray  # (terms, dim), each with its term's weight
    saturation: float = np.inf
    lead: float = 0
    padding: float = 0
    unseen_length: float = 0
    """Of the row of a term that the table lacks."""
    context_share: float = 0
    """The length of a text's context vector beside its sum. At 0 it is added as it is."""
    cosine_weight: float = 0
    """What a hybrid search gives the cosine beside BM25. At 0 that depends on the query."""
    necessity: np.ndarray | None = None  # (terms,)
    """A factor on each query term in BM25; see `tuning/necessity.py`."""

    @classmethod
    def read(cls, model: ModelFolder) -> "TermTable":
        tensors = model.tensors(ROLE)
        values: dict[str, Any] = {n: t if t.ndim else float(t) for n, t in tensors.items()}
        return cls(**values)

    def write(self, folder: Path, key: str) -> dict[str, str]:
        """Returns the file's entry for the model's manifest."""
        name = f"{ROLE}-{key}.safetensors"
        tensors = {n: np.asarray(value) for n, value in vars(self).items() if value is not None}
        write_tensors(folder / name, tensors)
        return {ROLE: name}

    @property
    def dim(self) -> int:
        return self.rows.shape[1]

    @property
    def width(self) -> int:
        """The coordinates that rows use."""
        return self.dim - 1 if self.padding else self.dim

    def necessity_of(self, keys: np.ndarray) -> np.ndarray:
        if self.necessity is None:
            return np.ones(len(keys))
        rows = find_rows(self.keys, keys)
        return np.where(rows >= 0, self.necessity[rows], 1)

    def sums(self, terms: TermRuns, *, are_queries: bool) -> np.ndarray:
        """Terms are added in the order of their keys, whatever else the batch holds."""
        found = find_rows(self.keys, terms.keys)
        rows = self.rows[found]
        if (unseen := np.flatnonzero(found < 0)).size:
            rows[unseen] = 0
            random = random_rows(terms.keys[unseen], self.width)
            rows[unseen, : self.width] = np.float32(self.unseen_length) * random
        return saturated_sums(terms.runs, rows, 0 if are_queries else self.lead, self.saturation)
