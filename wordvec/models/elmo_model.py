"""A loaded ELMo model."""

import copy
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from wordvec.cbow.vectors import Neighbour, nearest, unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import sample_sentences
from wordvec.corpus.vocabulary import Vocabulary, count_vocabulary
from wordvec.corpus.windows import Windows
from wordvec.elmo.encoder import Encoder, read_network
from wordvec.elmo.scalar_mix import ScalarMix
from wordvec.errors import UserError
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import CENTRING, UNKNOWN, Pooling, read_pooling
from wordvec.models.sums import window_sums
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.transfer import sent_to, start_fetching

_PUNCTUATION_WEIGHT = 1e-3  # next to nothing, but with --unit token it gets its row
_SAMPLE_TOKENS = 8000
_NEIGHBOUR_WORDS = 30_000
_WEIGHTED_WORDS = 100_000  # rarer ones have full weight anyway


class ElmoModel(Embedder):
    """`model.layers(sentences)` and `model.encode(texts)`."""

    has_context = True

    def __init__(self, model: ModelFolder, device: str = "cpu") -> None:
        self.encoder = Encoder(read_network(model), device)
        shape = self.encoder.shape
        plain = Pooling.plain(Vocabulary.empty(), shape.layers + 1, 2 * shape.projection)
        super().__init__(model, *(read_pooling(model) if model.has("pooling") else (plain, None)))
        self._turn: AbstractContextManager[object] = nullcontext()
        if self.encoder.device.type == "cuda":
            # Large batches: a GPU is nearly idle while a batch's longest sentences run alone.
            self.batch_characters, self.encoded_characters = 1 << 24, 1 << 22
            self._turn = threading.Lock()  # threads take turns, so that some prepare meanwhile

    @property
    def fills_the_cores(self) -> bool:
        return self.reads_sentences and self.encoder.device.type == "cpu"

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each list of tokens, float32 (L + 1, tokens, 2 * projection)."""
        if isinstance(sentences, str) or any(isinstance(sentence, str) for sentence in sentences):
            raise TypeError("layers takes lists of tokens; make one with model.tokenize(text)")
        return self.encoder.layers(sentences)

    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        index = {word: i for i, word in enumerate(dict.fromkeys(words))}
        vectors = self.encoder.token_vectors(list(index)).cpu().numpy()
        return vectors[[index[word] for word in words]], np.ones(len(words), bool)

    def most_similar(self, word: str, top: int = 10) -> list[Neighbour]:
        """Among the corpus's commonest words, by the token encoder, which sees no context."""
        words = self.pooling.words.top(size=_NEIGHBOUR_WORDS)
        if not len(words):
            raise UserError("an imported ELMo model has no list of words; tune it on a corpus.")
        vectors = unit_length(self.word_vectors([word, *words.words])[0])
        return nearest(words.words, vectors[1:] @ vectors[0], words.index.get(word, -1), top)

    def with_mix(self, mix: ScalarMix | Sequence[float]) -> Self:
        """The same network, with `encode` using this mix of layers in place of any tuning."""
        weights = np.array(
            mix.weights().tolist() if isinstance(mix, ScalarMix) else mix, np.float32
        )
        if weights.shape != self.pooling.mix.shape:
            raise UserError(f"the mix needs a weight for each of {len(self.pooling.mix)} layers.")
        model = copy.copy(self)
        model.pooling = replace(self.pooling, mix=weights, projection=None)
        model.table = None
        return model

    def with_layer(self, layer: int) -> Self:
        """The same network, with `encode` using one layer."""
        count = len(self.pooling.mix)
        if not 0 <= layer < count:
            raise UserError(f"the model has no layer {layer}; its layers are 0 to {count - 1}.")
        return self.with_mix([float(index == layer) for index in range(count)])

    def fitted_pooling(self, corpus: Corpus) -> Pooling:
        """Word weights from the corpus's counts, and the centre of a sample of it."""
        words = count_vocabulary(corpus, "word").top(size=_WEIGHTED_WORDS)
        pooling = Pooling.plain(words, *self.pooling.centre.shape)
        total, mass = np.zeros_like(pooling.centre), 0.0
        for column, sentences in sample_sentences(corpus, "training", _SAMPLE_TOKENS):
            types = column.to_pylist()
            weights = pooling.look_up(types, _PUNCTUATION_WEIGHT)[1][sentences.tokens]
            total += weights @ self.encoder.token_layers(types, sentences).cpu().numpy()
            mass += weights.sum()
        return replace(pooling, centre=total * np.float32(CENTRING / mass))

    def _knows_words(self, types: Sequence[str]) -> np.ndarray:
        """An imported model has no list of words, and reads any."""
        rows = self.pooling.look_up(types, _PUNCTUATION_WEIGHT)[0]
        return rows >= (0 if len(self.pooling.words) else UNKNOWN)

    def contexts(
        self, types: list[str], windows: Windows, whole_sentences: bool = False
    ) -> np.ndarray:
        pooling, device = self.pooling, self.encoder.device
        weights = pooling.look_up(types, _PUNCTUATION_WEIGHT)[1]
        owners = np.repeat(np.arange(len(windows)), windows.lengths)
        read = replace(windows, bounds=windows.bounds[[0, -1]]) if whole_sentences else windows
        sentences = read.sentences()
        with self._turn:
            mix, token_owners, token_weights = (
                sent_to(array, device)
                for array in (pooling.mix.copy(), owners, weights[windows.tokens])
            )
            sums = torch.zeros(2, len(windows), self.encoder.shape.projection, device=device)
            for tokens, vectors in self.encoder.stretches(types, sentences):
                mixed = torch.tensordot(mix, vectors, dims=1) * token_weights[tokens][..., None]
                for direction in range(2):
                    sums[direction].index_add_(0, token_owners[tokens[direction]], mixed[direction])
            fetched = start_fetching(torch.cat([*sums], 1))
        total_weights = window_sums(windows, weights[:, None])[:, 0]
        return pooling.project(fetched(), total_weights)
