"""The network that training and inference share: a token encoder under a stack of LSTM layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.elmo.characters import CharacterEncoder
from wordvec.elmo.lstm import LstmLayer
from wordvec.elmo.settings import Architecture
from wordvec.elmo.tape import State
from wordvec.elmo.words import WordEncoder


class Network(nn.Module):
    first_hidden: Tensor
    first_cell: Tensor

    def __init__(self, shape: Architecture, vocabulary: Vocabulary | None = None) -> None:
        super().__init__()
        self.shape = shape
        self.encoder: CharacterEncoder | WordEncoder
        if shape.token_encoder == "words":
            assert vocabulary is not None
            self.encoder = WordEncoder(shape, vocabulary)
        else:
            self.encoder = CharacterEncoder(shape)
        self.layers = nn.ModuleList(LstmLayer(shape) for _ in range(shape.layers))
        # Every sentence starts from this state: zero, unless the weights were imported.
        self.register_buffer("first_hidden", torch.zeros(shape.layers, 2, 1, shape.projection))
        self.register_buffer("first_cell", torch.zeros(shape.layers, 2, 1, shape.cells))

    def first_states(self) -> list[State]:
        return list(map(State, self.first_hidden, self.first_cell))

    def forward(
        self, x: Tensor, sizes: Sequence[int], states: Sequence[State], dropout: float = 0
    ) -> tuple[list[Tensor], list[State]]:
        """Each layer's output for packed token vectors (2, rows, projection), and its state.

        A state for one sentence serves all.
        """
        outputs, reached = [], []
        for depth, (layer, state) in enumerate(zip(self.layers, states, strict=True)):
            y, last = layer(nn.functional.dropout(x, dropout) if dropout else x, sizes, state)
            x = y + x if depth and self.shape.skip_connections else y
            outputs.append(x)
            reached.append(last)
        return outputs, reached
