"""The character encoder: a vector for any token, from its UTF-8 bytes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordvec.corpus.windows import spread
from wordvec.elmo.products import product
from wordvec.elmo.settings import Architecture
from wordvec.training.transfer import sent_to

SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, PADDING = range(256, 261)

_LENGTH_CLASSES = (4, 6, 8, 10, 12, 16, 24)
_BLOCK_VALUES = {"cpu": 1 << 20, "cuda": 1 << 28}  # convolution outputs computed at a time


def spell(types: Sequence[str], word_characters: int) -> np.ndarray:
    """Character ids (2 + types, word_characters): the two sentence markers, then the types."""
    spellings = [b" ", b" ", *(t.encode("utf-8", "ignore")[: word_characters - 2] for t in types)]
    lengths = np.fromiter(map(len, spellings), np.int64, len(spellings))
    ids = np.full((len(spellings), word_characters), PADDING, np.int64)
    firsts = np.arange(len(spellings)) * word_characters
    ids.flat[spread(firsts + 1, lengths)] = np.frombuffer(b"".join(spellings), np.uint8)
    ids[:, 0] = WORD_START
    ids.flat[firsts + 1 + lengths] = WORD_END
    ids[:2, 1] = SENTENCE_START, SENTENCE_END
    return ids


class Highway(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 2 * width)  # the transform, then the gate
        with torch.no_grad():
            nn.init.normal_(self.linear.weight, std=width**-0.5)
            self.linear.bias.copy_(torch.tensor([0.0, -2.0]).repeat_interleave(width))

    def forward(self, x: Tensor) -> Tensor:
        transform, gate = (product(x, self.linear.weight.T) + self.linear.bias).chunk(2, dim=1)
        return torch.lerp(x.to(gate.dtype), transform.relu(), gate.sigmoid())


class CharacterEncoder(nn.Module):
    """All convolutions are one matrix product: narrow filters are padded with zeros.

    The published network pads every word to 50 characters and lets the padding take part in the
    maximum. All windows of pure padding give one value, so only the first of them is computed.
    """

    outside: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self._shape = shape
        self._widest = max(width for width, _ in shape.filters)
        channels = sum(count for _, count in shape.filters)
        dim = shape.character_dim
        self.embedding = nn.Parameter(torch.empty(PADDING + 1, dim).uniform_(-1, 1))
        self.filters = nn.ParameterList(
            torch.randn(width * dim, count) * (width * dim) ** -0.5
            for width, count in shape.filters
        )
        self.bias = nn.Parameter(torch.zeros(channels))
        self.highways = nn.Sequential(*(Highway(channels) for _ in range(shape.highways)))
        self.projection = nn.Linear(channels, shape.projection)
        widths = torch.tensor([width for width, count in shape.filters for _ in range(count)])
        past_the_end = torch.arange(shape.word_characters)[:, None] + widths > shape.word_characters
        self.register_buffer("outside", torch.where(past_the_end, -torch.inf, 0), persistent=False)

    def forward(self, types: Sequence[str]) -> Tensor:
        """(2 + types, projection): the two sentence markers, then the types."""
        shape, device = self._shape, self.bias.device
        ids = spell(types, shape.word_characters)
        positions = np.minimum((ids != PADDING).sum(1) + 1, shape.word_characters)
        order = np.argsort(positions, kind="stable")
        ids = np.pad(ids[order], ((0, 0), (0, self._widest - 1)), constant_values=PADDING)
        characters, positions = sent_to(ids, device), positions[order]
        rows = self._widest * shape.character_dim
        weight = torch.cat([functional.pad(f, (0, 0, 0, rows - len(f))) for f in self.filters], 1)

        maxima, first = [], 0
        for end in np.searchsorted(positions, [*_LENGTH_CLASSES, positions[-1]], "right").tolist():
            while first < end:
                block = max(
                    1,
                    _BLOCK_VALUES.get(device.type, 1 << 24)
                    // (positions[end - 1] * len(self.bias)),
                )
                last = min(end, first + int(block))
                maxima.append(
                    self._convolve(characters[first:last], int(positions[last - 1]), weight)
                )
                first = last
        x = torch.cat(maxima) + self.bias
        x = self.projection(self.highways(x.relu() if shape.activation == "relu" else x.tanh()))
        return x.index_select(0, sent_to(np.argsort(order), device))

    def _convolve(self, characters: Tensor, positions: int, weight: Tensor) -> Tensor:
        """The maximum of every filter over the first positions: (types, channels)."""
        windows = characters[:, : positions + self._widest - 1].unfold(1, self._widest, 1)
        embedded = self.embedding.index_select(0, windows.flatten())
        values = product(embedded.view(-1, len(weight)), weight).unflatten(0, (-1, positions))
        if positions + self._widest > self._shape.word_characters:
            values = values + self.outside[:positions].to(values.dtype)
        if not values.requires_grad:
            return values.amax(1)
        # Pooling remembers where the maxima were, which makes its backward pass much cheaper.
        return functional.max_pool2d(values[:, None].permute(0, 3, 1, 2), (1, positions)).flatten(1)
