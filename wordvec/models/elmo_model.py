"""A loaded ELMo model."""

import copy
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from wordvec.arguments import one_string, strings, token_lists, tokens
from wordvec.cbow.neighbours import Neighbourhood
from wordvec.cbow.vectors import Neighbour, checked_top, unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import sample_sentences
from wordvec.corpus.vocabulary import Vocabulary, count_vocabulary
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.elmo.encoder import Encoder, indexed, read_network
from wordvec.elmo.language_model import FIRST_WORD
from wordvec.elmo.language_model import UNKNOWN as RARE_ROW
from wordvec.elmo.module import ElmoModule
from wordvec.elmo.perplexity import next_chances, sentence_losses
from wordvec.elmo.scalar_mix import ScalarMix
from wordvec.errors import UserError
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import CENTRING, UNKNOWN, Pooling, read_pooling
from wordvec.models.prediction import Prediction, likeliest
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
        return self.encoder.layers(token_lists(sentences, "layers"))

    def predict(self, start: Sequence[str], top: int = 10) -> list[Prediction]:
        """The likeliest tokens after the start of a sentence.

        The chances of its end, and of a token too rare to be listed, are not among them.
        """
        types, softmax, _ = self._language_model
        chances = next_chances(self.encoder, softmax, tokens(start, "predict"))
        return likeliest(types.words, chances[FIRST_WORD:], top)

    def score(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Each sentence's mean log-probability, over its tokens, its end and both directions."""
        known, softmax, rare_tokens = self._language_model
        types, windows = indexed(token_lists(sentences, "score"))
        if not windows.lengths.all():
            raise UserError(f"sentence {windows.lengths.argmin()} has no token to score.")
        if not types:
            return np.zeros(0, np.float32)
        rows = np.array([known.index.get(type_, -1) for type_ in types])[windows.tokens]
        losses = sentence_losses(self.encoder, softmax, types, windows, rows + FIRST_WORD).mean(0)
        # All rare tokens share one row, and each has only a part of its chance.
        losses += np.log(rare_tokens) * np.diff(offsets_of(rows < 0)[windows.bounds])
        return (-losses / (windows.lengths + 1)).astype(np.float32)

    def to_torch(self, *, trainable: bool = False) -> ElmoModule:
        """A copy of the network as a `torch.nn.Module`, on the CPU until you move it."""
        return ElmoModule(read_network(self.model), trainable=trainable)

    def __repr__(self) -> str:
        shape, tuned = self.encoder.shape, ", tuned" if self.table else ""
        return f"<ElmoModel: {shape.layers + 1} layers, {2 * shape.projection} dimensions{tuned}>"

    @cached_property
    def _language_model(self) -> tuple[Vocabulary, torch.Tensor, float]:
        """The tokens that it can name, its softmax, and how many others it met in training."""
        if not self.model.has("softmax"):
            raise UserError("an imported ELMo model lacks the softmax that predict and score need.")
        tensors = self.model.tensors("softmax")
        softmax = torch.from_numpy(tensors["weight"]).to(self.encoder.device)
        return Vocabulary.of_model(self.model), softmax, float(tensors["counts"][RARE_ROW])

    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        words = strings(words, "word_vectors", "words")
        index = {word: i for i, word in enumerate(dict.fromkeys(words))}
        vectors = self.encoder.token_vectors(list(index)).cpu().numpy()
        return vectors[[index[word] for word in words]], np.ones(len(words), bool)

    def most_similar(self, word: str, top: int = 10) -> list[Neighbour]:
        """Among the corpus's commonest words, by the token encoder, which sees no context."""
        words = self.pooling.words.top(size=_NEIGHBOUR_WORDS)
        if not len(words):
            raise UserError("an imported ELMo model has no list of words; tune it on a corpus.")
        vectors = self.word_vectors([one_string(word, "most_similar"), *words.words])[0]
        neighbourhood, own = Neighbourhood(vectors[1:], words.counts), words.index.get(word, -1)
        rows, cosines = neighbourhood.nearest(unit_length(vectors[0]), checked_top(top), [own])
        return list(map(Neighbour, map(words.words.__getitem__, rows.tolist()), cosines.tolist()))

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
            for places, vectors in self.encoder.stretches(types, sentences):
                mixed = torch.tensordot(mix, vectors, dims=1) * token_weights[places][..., None]
                for direction in range(2):
                    sums[direction].index_add_(0, token_owners[places[direction]], mixed[direction])
            fetched = start_fetching(torch.cat([*sums], 1))
        total_weights = window_sums(windows, weights[:, None])[:, 0]
        return pooling.project(fetched(), total_weights)
