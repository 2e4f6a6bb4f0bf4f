"""A loaded CBOW model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wordvec.cbow.vectors import WordVectors
from wordvec.corpus.windows import Windows
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import CENTRING, Pooling, read_pooling
from wordvec.models.sums import window_sums
from wordvec.models.term_table import random_rows
from wordvec.storage.model_folder import ModelFolder
from wordvec.text.terms import word_keys

_RARE_WORDS = 1000  # an unseen word's vector is as long as those of the rarest


class CbowModel(WordVectors, Embedder):
    """`model["king"]`, `model.most_similar("king")` and `model.encode(texts)`."""

    has_context = False
    batch_characters = 1 << 23

    def __init__(self, model: ModelFolder) -> None:
        WordVectors.__init__(self, model)
        stored = read_pooling(model) if model.has("pooling") else (self._first_pooling(), None)
        Embedder.__init__(self, model, *stored)

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """One layer: each token's word vector, or zeros."""
        return [self.word_vectors(sentence)[0][None] for sentence in sentences]

    def _first_pooling(self) -> Pooling:
        plain = Pooling.plain(self.vocabulary, 1, self.vectors.shape[1])
        mass = (plain.weights * self.vocabulary.counts).astype(np.float32)
        centre = mass / mass.sum() * CENTRING @ self.vectors
        length = np.median(np.linalg.norm(self.vectors[-_RARE_WORDS:] - centre, axis=1))
        return replace(plain, centre=centre[None], unseen_length=np.array(length, np.float32))

    def _knows_words(self, types: Sequence[str]) -> np.ndarray:
        in_table = self.pooling.look_up(types, punctuation_weight=0)[0] >= 0
        return in_table | self.word_vectors(types)[1]

    def contexts(
        self, types: list[str], windows: Windows, whole_sentences: bool = False
    ) -> np.ndarray:
        pooling = self.pooling
        rows, weights = pooling.look_up(types, punctuation_weight=0)
        if self.table:  # a word has one context, and its row holds it
            weights[rows >= 0] = 0
        vectors, known = self.word_vectors(types)
        vectors = pooling.project(vectors * pooling.mix, known.astype(np.float32))
        if pooling.unseen_length is not None:
            unseen = np.flatnonzero(~known)
            keys = word_keys([types[at].lower() for at in unseen.tolist()])
            vectors[unseen] = pooling.unseen_length * random_rows(keys, vectors.shape[1])
        vectors *= weights[:, None]
        return window_sums(windows, vectors)
