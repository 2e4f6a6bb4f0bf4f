"""ELMo as a part of a user's own torch model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordvec.arguments import token_lists
from wordvec.corpus.windows import offsets_of, spread
from wordvec.elmo.encoder import indexed
from wordvec.elmo.network import Network
from wordvec.elmo.packing import pack_marked
from wordvec.elmo.scalar_mix import ScalarMix
from wordvec.elmo.words import WordEncoder
from wordvec.training.transfer import sent_to


class Padded(NamedTuple):
    vectors: Tensor
    """Zeros after each sentence's end."""
    mask: Tensor
    """bool (sentences, tokens): true where there is a token."""


class ElmoModule(nn.Module):
    """Lists of tokens in, padded vectors out. Make one with `model.to_torch()`.

    Its `mix` of the layers always learns; its `network` only if it is trainable.
    """

    def __init__(self, network: Network, *, trainable: bool) -> None:
        super().__init__()
        if isinstance(encoder := network.encoder, WordEncoder):  # so that any optimizer finds it
            encoder.add_module("table", nn.Embedding.from_pretrained(encoder.table.weight))
        self.network = network.requires_grad_(trainable)
        self.mix = ScalarMix(network.shape.layers + 1)
        self.dim = 2 * network.shape.projection

    def forward(self, sentences: Sequence[Sequence[str]]) -> Padded:
        """`vectors` is (sentences, tokens, dim)."""
        layers, mask = self.layers(sentences)
        return Padded(self.mix(layers), mask)

    def layers(self, sentences: Sequence[Sequence[str]]) -> Padded:
        """`vectors` is (layers, sentences, tokens, dim)."""
        types, windows = indexed(token_lists(sentences, "the module"))
        like, lengths = self.network.first_hidden, windows.lengths
        mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
        padded = like.new_zeros(len(self.mix.scalars), *mask.shape, self.dim)
        if not types:
            return Padded(padded, sent_to(mask, like.device))

        marked, packed = pack_marked(windows)
        read = packed.tokens + np.array([[0], [1]])
        outputs = self._run(types, marked[read], packed.sizes)
        rows = np.zeros((2, len(marked)), np.int64)  # where each direction read each place
        rows[[[0], [1]], read] = np.arange(read.shape[1])
        places = spread(offsets_of(lengths + 2)[:-1] + 1, lengths)
        forward, backward = sent_to(rows[:, places], like.device)
        tokens = torch.cat([outputs[:, 0, forward], outputs[:, 1, backward]], 2)
        slots = sent_to(np.flatnonzero(mask), like.device)
        padded = padded.flatten(1, 2).index_copy(1, slots, tokens.to(like.dtype)).view_as(padded)
        return Padded(padded, sent_to(mask, like.device))

    def _run(self, types: list[str], inputs: np.ndarray, sizes: list[int]) -> Tensor:
        """(layers, 2 directions, rows, projection). On a GPU the products are in half precision."""
        network, like = self.network, self.network.first_hidden
        learns = torch.is_grad_enabled() and any(p.requires_grad for p in network.parameters())
        half = torch.bfloat16 if learns else torch.float16
        with (
            torch.set_grad_enabled(learns),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", half, enabled=like.is_cuda),
        ):
            x = network.encoder(types).to(like.dtype)[sent_to(inputs, like.device)]
            outputs, _ = network(x, sizes, network.first_states())
            return torch.stack([x, *outputs])
