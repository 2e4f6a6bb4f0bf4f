"""How token vectors become the context vector of a text. It is stored in the model.

    context(text) = sum over tokens t of  weight(t) * context(t)
    context(t) = (sum over layers l of  mix[l] * (layer l of t - centre[l])) @ projection

A word's weight falls with its frequency, and the centre is the component that all texts share. This
is all that an untuned model has. A tuned one adds its `TermTable`; CBOW then needs no context, and
its mix is 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.models import term_table
from wordvec.models.term_table import TermTable
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.tensors import write_tensors
from wordvec.text.memo import Memo
from wordvec.text.terms import word_keys
from wordvec.text.tokenizer import fold

ROLES = ("pooling", "pooled", term_table.ROLE)
UNKNOWN, PUNCTUATION = -1, -2
CENTRING = 0.999  # not all of it, or the vector of a corpus's only document would vanish

_HALF_WEIGHT_FREQUENCY = 1e-3


def frequency_weights(counts: np.ndarray) -> np.ndarray:
    frequencies = counts / max(1, counts.sum())
    return (_HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + frequencies)).astype(np.float32)


def _row(index: dict[str, int], type_: str) -> int:
    word = fold(type_)
    return PUNCTUATION if word is None else index.get(word, UNKNOWN)


@dataclass(frozen=True)
class Pooling:
    words: Vocabulary
    weights: np.ndarray  # (words,)
    centre: np.ndarray  # (layers, dim)
    mix: np.ndarray  # (layers,)
    projection: np.ndarray | None = None  # (dim, the model's dim)
    unseen_length: np.ndarray | None = None  # ()
    """Of the random vector of a word that CBOW lacks. Releases before 0.3 gave it none."""

    @classmethod
    def plain(cls, words: Vocabulary, layers: int, dim: int) -> "Pooling":
        """Frequency weights and equal layers, not yet centred."""
        mix = np.full(layers, 1 / layers, np.float32)
        return cls(words, frequency_weights(words.counts), np.zeros((layers, dim), np.float32), mix)

    def write(self, folder: Path, key: str) -> dict[str, str]:
        """Returns the files' entries for the model's manifest."""
        files = {"pooling": f"pooling-{key}.safetensors", "pooled": f"pooled-{key}.parquet"}
        tensors = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        write_tensors(folder / files["pooling"], tensors)
        self.words.write(folder / files["pooled"])
        return files

    @cached_property
    def _rows(self) -> Memo:
        return Memo(partial(_row, self.words.index))

    def look_up(
        self, types: Sequence[str], punctuation_weight: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each type's row (or UNKNOWN or PUNCTUATION) and weight. An unknown word is a rare one."""
        rows = self._rows.of(types)
        weights = np.where(rows == UNKNOWN, np.float32(1), np.float32(punctuation_weight))
        weights[rows >= 0] = self.weights[rows[rows >= 0]]
        return rows, weights

    def project(self, mixed: np.ndarray, total_weights: np.ndarray) -> np.ndarray:
        """`context` for weighted sums of mixed layers, given the sums of their weights."""
        centred = np.outer(total_weights, -(self.mix @ self.centre))
        centred += mixed
        return centred if self.projection is None else centred @ self.projection


def read_pooling(model: ModelFolder) -> tuple[Pooling, TermTable | None]:
    """With the model's table, if it is tuned."""
    tensors = model.tensors("pooling")
    word_rows = tensors.pop("table", None)
    pooling = Pooling(Vocabulary.of_model(model, "pooled"), **tensors)
    if model.has(term_table.ROLE):
        return pooling, TermTable.read(model)
    if word_rows is None:
        return pooling, None
    keys = word_keys(pooling.words.words)  # releases before 0.3 stored a row for each word
    order = np.argsort(keys)
    return pooling, TermTable(keys[order], word_rows[order] * pooling.weights[order, None])
