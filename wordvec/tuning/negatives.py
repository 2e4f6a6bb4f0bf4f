"""Choosing the documents of a batch.

In a large collection, documents drawn at random are too easy to tell apart. There a batch is made
of groups, each of a document and its nearest neighbours.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from wordvec.corpus.windows import Windows
from wordvec.elmo.products import product
from wordvec.tuning.sparse import on_device

_LARGE_IN_BATCHES = 20
_GROUP = 16
_REFRESH = 0.25  # the share of the schedule after which documents' vectors are computed again
_SEARCHED_DIM = 256


class Negatives:
    def __init__(
        self, documents: Windows, matrix: csr_array, batch_documents: int, device: str
    ) -> None:
        """`matrix` holds the documents' weighted terms."""
        self.batch_size = min(batch_documents, len(documents))
        self._count = len(documents)
        self._chances = documents.lengths / len(documents.tokens)  # by length, as queries ask
        self._matrix: Tensor | None = None
        if self._count > _LARGE_IN_BATCHES * max(self.batch_size, _GROUP):
            self._matrix = on_device(matrix, device)
        self._vectors, self._refreshed = torch.empty(0), -np.inf

    def batch(self, rows: Tensor, schedule: float, rng: np.random.Generator) -> np.ndarray:
        if self._matrix is None:
            return rng.choice(self._count, self.batch_size, replace=False)
        if schedule >= self._refreshed + _REFRESH:
            self._vectors = normalize(self._matrix @ rows[:, :_SEARCHED_DIM].contiguous())
            self._refreshed = schedule
        centres = rng.choice(self._count, max(1, self.batch_size // _GROUP), p=self._chances)
        likeness = product(self._vectors, self._vectors[torch.from_numpy(centres)].T).T
        return np.unique(likeness.topk(min(_GROUP, self.batch_size)).indices.cpu().numpy())
