"""The word encoder: a lookup table and a projection."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.elmo.settings import Architecture
from wordvec.training.rows import RowTable

SPECIAL_ROWS = 3  # the sentence's start, its end, and any unknown word


class WordEncoder(nn.Module):
    def __init__(self, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self.table = RowTable(torch.randn(SPECIAL_ROWS + shape.words, shape.word_dim) * 0.1)
        self.projection = nn.Linear(shape.word_dim, shape.projection)

    def forward(self, types: Sequence[str]) -> Tensor:
        """(2 + types, projection): the two sentence markers, then the types."""
        index = self._vocabulary.index
        rows = [0, 1, *(SPECIAL_ROWS + index.get(t, index.get(t.lower(), -1)) for t in types)]
        return self.projection(self.table(torch.tensor(rows, device=self.table.weight.device)))
