"""A loaded CBOW model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wordvec.cbow.vectors import WordVectors
from wordvec.corpus.windows import Windows
from wordvec.models.embedder import Embedder, window_sums
from wordvec.models.pooling import CENTRING, Pooling
from wordvec.storage.model_folder import ModelFolder


class CbowModel(WordVectors, Embedder):
    """`model["king"]`, `model.most_similar("king")` and `model.encode(texts)`."""

    reads_sentences = False
    batch_characters = 1 << 23

    def __init__(self, model: ModelFolder) -> None:
        WordVectors.__init__(self, model)
        Embedder.__init__(
            self, model, Pooling.read(model) if model.has("pooling") else self._first_pooling()
        )

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """One layer: each token's word vector, or zeros."""
        return [self.word_vectors(sentence)[0][None] for sentence in sentences]

    def _first_pooling(self) -> Pooling:
        plain = Pooling.plain(self.vocabulary, 1, self.vectors.shape[1])
        mass = (plain.weights * self.vocabulary.counts).astype(np.float32)
        return replace(plain, centre=(mass / mass.sum() * CENTRING @ self.vectors)[None])

    def contexts(self, words: Sequence[str]) -> np.ndarray:
        vectors, known = self.word_vectors(words)
        vectors *= self.pooling.mix
        return self.pooling.project(vectors, known.astype(np.float32))

    def _sums(self, types: list[str], windows: Windows) -> np.ndarray:
        rows, weights = self.pooling.look_up(types, punctuation_weight=0)
        if self.pooling.table is None:
            vectors = self.contexts(types)
        else:
            vectors, others = self.pooling.table[rows.clip(0)], np.flatnonzero(rows < 0)
            vectors[others] = self.contexts([types[i] for i in others])
        vectors *= weights[:, None]
        return window_sums(windows, vectors)
