"""A trained model's word vectors. Using them needs neither Numba nor torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordvec.cbow.subwords import NO_GRAMS, grams_of
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import UserError
from wordvec.storage.model_folder import ModelFolder
from wordvec.text.memo import Memo
from wordvec.text.tokenizer import normalize


class UnknownWordError(UserError, KeyError):
    def __str__(self) -> str:
        return f"the model has no vector for '{self.args[0]}'."


class Neighbour(NamedTuple):
    word: str
    similarity: float


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Rows of zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-30))


def nearest(words: Sequence[str], scores: np.ndarray, own: int, top: int) -> list[Neighbour]:
    """The words with the highest scores, except the one in row `own`."""
    best = np.argpartition(-scores, min(top, len(scores) - 1))[: top + 1]
    ranked = best[np.argsort(-scores[best], kind="stable")].tolist()
    return [Neighbour(words[i], float(scores[i])) for i in ranked if i != own][:top]


class WordVectors:
    def __init__(self, model: ModelFolder) -> None:
        tensors = model.tensors("vectors")
        self.vocabulary = Vocabulary.of_model(model)
        self.vectors: np.ndarray = tensors["words"]
        """float32 (words, dim), in the order of `words`."""
        self._grams: Vocabulary = (
            Vocabulary.of_model(model, "grams") if model.has("grams") else NO_GRAMS
        )
        self._rows = Memo(self._row)
        self._gram_vectors = tensors.get("grams", self.vectors[:0])

    @property
    def words(self) -> list[str]:
        """The commonest first."""
        return self.vocabulary.words

    def __len__(self) -> int:
        return len(self.vectors)

    def __contains__(self, word: str) -> bool:
        """Whether the word was trained. With subwords, others may have a vector too."""
        return self._row(word) >= 0

    def __getitem__(self, word: str) -> np.ndarray:
        vectors, known = self.word_vectors([word])
        if not known[0]:
            raise UnknownWordError(word)
        return vectors[0]

    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A row for each word, and whether it has a vector. If not, its row is zeros."""
        rows = self._rows.of(words)
        known = rows >= 0
        vectors = self.vectors[rows]
        vectors[~known] = 0
        for i in np.flatnonzero(~known).tolist() if len(self._grams) else ():
            index = self._grams.index
            if grams := [index[g] for g in grams_of(normalize(words[i]).lower()) if g in index]:
                vectors[i], known[i] = self._gram_vectors[grams].mean(0), True
        return vectors, known

    def most_similar(self, word: str, top: int = 10) -> list[Neighbour]:
        """The other words whose vectors have the highest cosine with this one's."""
        scores = self.vectors @ unit_length(self[word]) / self._lengths
        return nearest(self.words, scores, self._row(word), top)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.maximum(np.linalg.norm(self.vectors, axis=1), np.float32(1e-30))

    def _row(self, word: str) -> int:
        """Imported vectors may keep case, so the word as it stands comes first."""
        index = self.vocabulary.index
        row = index.get(word)
        return index.get(normalize(word).lower(), -1) if row is None else row
