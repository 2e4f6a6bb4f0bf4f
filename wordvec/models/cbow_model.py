"""A loaded CBOW model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from wordvec.arguments import one_string, token_lists, tokens
from wordvec.cbow.prediction import CentreWords
from wordvec.cbow.vectors import UnknownWordError, WordVectors
from wordvec.corpus.phrases import Phrases
from wordvec.corpus.windows import Windows
from wordvec.errors import UserError
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import CENTRING, Pooling, read_pooling
from wordvec.models.prediction import Prediction, likeliest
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
        self._phrases = Phrases.of_model(model)

    def __repr__(self) -> str:
        words, dim = self.vectors.shape
        return f"<CbowModel: {words:,} words, {dim} dimensions{', tuned' if self.table else ''}>"

    def tokenize(self, text: str) -> list[str]:
        """With each of the model's phrases as one token."""
        cut = self.tokenizer.tokenize([one_string(text, "tokenize")])
        types, windows = self._with_phrases(cut.types, Windows(cut.ids, cut.bounds))
        return [types[index] for index in windows.tokens]

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """One layer: each token's word vector, or zeros."""
        return [self.word_vectors(one)[0][None] for one in token_lists(sentences, "layers")]

    def predict(self, context: Sequence[str], top: int = 10) -> list[Prediction]:
        """The likeliest words amid these, in any order. Unknown ones are passed over."""
        words = tokens(context, "predict")
        rows = self._rows.of(words)
        if not (rows >= 0).any():
            raise (
                UnknownWordError(words[0], self.words)
                if words
                else UserError("predict needs a word.")
            )
        return likeliest(self.words, self._centre_words.chances(rows[rows >= 0]), top)

    @cached_property
    def _centre_words(self) -> CentreWords:
        return CentreWords(self.model, self.vocabulary)

    def _with_phrases(self, types: list[str], windows: Windows) -> tuple[list[str], Windows]:
        if self._phrases is None:
            return types, windows
        return self._phrases.join(
            types, types if self._is_exact else list(map(str.lower, types)), windows
        )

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
        types, windows = self._with_phrases(types, windows)
        rows, weights = pooling.look_up(types, punctuation_weight=0)
        if self._is_exact or self._any_case:  # then folding a token does not find its row
            rows = self._rows.of(types)
            weights[rows >= 0] = pooling.weights[rows[rows >= 0]]
        if self.table:  # a word has one context, and its row holds it
            weights[rows >= 0] = 0
        vectors, known = self.word_vectors(types)
        vectors = pooling.project(vectors * pooling.mix, known.astype(np.float32))
        if pooling.unseen_length is not None:
            unseen = np.flatnonzero(~known)
            keys = word_keys(
                [types[at] if self._is_exact else types[at].lower() for at in unseen.tolist()]
            )
            vectors[unseen] = pooling.unseen_length * random_rows(keys, vectors.shape[1])
        vectors *= weights[:, None]
        return window_sums(windows, vectors)
