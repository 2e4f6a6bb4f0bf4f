"""Inference: every layer's vectors for sentences of any length, in bounded memory."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.elmo.lstm import LstmLayer
from wordvec.elmo.network import Network
from wordvec.elmo.packing import segments
from wordvec.elmo.settings import Architecture
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.stepper import from_arrays
from wordvec.training.transfer import sent_to

_CACHE_VALUES = 1 << 26
_NEW_TYPES_AT_ONCE = 2048
_SENTENCES_AT_ONCE = {"cpu": 512, "cuda": 4096}
_ROWS_AT_ONCE = {"cpu": 4096, "cuda": 1 << 17}


def read_network(model: ModelFolder) -> Network:
    shape = Architecture.model_validate(model.manifest.architecture)
    with torch.random.fork_rng([]):  # loading a model leaves the caller's random numbers alone
        network = Network(
            shape, Vocabulary.of_model(model) if shape.token_encoder == "words" else None
        )
    from_arrays(network, model.tensors("network"))
    return network


def indexed(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Windows]:
    """The distinct tokens, and the sentences as indices into them."""
    index: dict[str, int] = {}
    ids = np.array([index.setdefault(t, len(index)) for s in sentences for t in s], np.int64)
    return list(index), Windows(ids, offsets_of(np.array(list(map(len, sentences)), np.int64)))


class Stretch(NamedTuple):
    """Some tokens' vectors. The two directions have reached different tokens."""

    tokens: Tensor  # (2, rows): indices into the sentences' tokens
    vectors: Tensor  # (layers + 1, 2, rows, projection), float32


class Encoder:
    """Takes over the network. On a GPU the products run in half precision."""

    def __init__(self, network: Network, device: str = "cpu") -> None:
        self.shape, self.device = network.shape, torch.device(device)
        self._network = network.requires_grad_(False).to(device)
        if self.device.type == "cuda":
            network.encoder.half()
            for layer in network.layers:
                assert isinstance(layer, LstmLayer)
                for weight in (layer.weight, layer.projection):
                    weight.data = weight.half()
        self._slots: dict[str, int] = {}
        self._cache = torch.empty(
            _CACHE_VALUES // self.shape.projection, self.shape.projection, device=device
        )
        self._cache_lock = threading.Lock()
        with torch.no_grad():
            # Each direction's first input is a marker, the same for every sentence.
            markers = network.encoder([])[:, None]
            outputs, self._start = network(markers, [1], network.first_states())
        self.first_outputs: Tensor = outputs[-1].float()
        """(2, 1, projection): the top layer after the marker, which predicts the first word."""

    @torch.no_grad()
    def token_vectors(self, types: Sequence[str]) -> Tensor:
        """(types, projection) for distinct types. Each is encoded once while the cache lasts."""
        if len(types) > len(self._cache):
            half = len(types) // 2
            return torch.cat([self.token_vectors(types[:half]), self.token_vectors(types[half:])])
        with self._cache_lock:
            slots = self._slots
            new = [type_ for type_ in types if type_ not in slots]
            if len(slots) + len(new) > len(self._cache):
                slots.clear()
                new = list(types)
            for start in range(0, len(new), _NEW_TYPES_AT_ONCE):
                block, free = new[start : start + _NEW_TYPES_AT_ONCE], len(slots)
                self._cache[free : free + len(block)] = self._network.encoder(block)[2:]
                slots.update(zip(block, range(free, free + len(block)), strict=True))
            return self._cache[sent_to(np.array([slots[t] for t in types], np.int64), self.device)]

    @torch.no_grad()
    def stretches(self, types: Sequence[str], sentences: Windows) -> Iterator[Stretch]:
        """Yields each token once in each direction. `sentences` holds indices into `types`."""
        vectors = self.token_vectors(types)
        ids = sent_to(sentences.tokens.astype(np.int64), self.device)
        lengths = sentences.lengths
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        at_once = _SENTENCES_AT_ONCE[self.device.type]
        for first in range(0, len(order), at_once):
            batch, states = order[first : first + at_once], self._start
            for packed in segments(
                sentences.bounds[batch], lengths[batch], _ROWS_AT_ONCE[self.device.type]
            ):
                tokens = sent_to(packed.tokens, self.device)
                x = torch.nn.functional.embedding(ids[tokens], vectors)
                outputs, states = self._network(x, packed.sizes, states)
                yield Stretch(tokens, torch.stack([x, *outputs]))

    def token_layers(self, types: Sequence[str], sentences: Windows) -> Tensor:
        """(layers + 1, tokens, 2 * projection), on the encoder's device."""
        shape = (self.shape.layers + 1, len(sentences.tokens), 2, self.shape.projection)
        result = torch.empty(shape, device=self.device)
        for tokens, vectors in self.stretches(types, sentences):
            for direction in range(2):
                result[:, :, direction].index_copy_(1, tokens[direction], vectors[:, direction])
        return result.flatten(2)

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each sentence, float32 (layers + 1, tokens, 2 * projection)."""
        types, windows = indexed(sentences)
        result = self.token_layers(types, windows).cpu().numpy()
        return np.split(result, windows.bounds[1:], axis=1)[:-1]
