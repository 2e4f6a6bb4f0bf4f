"""The rows that tuning starts from. Each is the sum of three parts.

- The collection's own structure: the term's place along the leading singular vectors of the
  weighted document-term matrix. Terms that share documents lie together.
- The trained model's vector for the term's words. Terms that share contexts lie together.
- The term's random row, which keeps rare terms apart.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from wordvec.cbow.vectors import unit_length
from wordvec.elmo.products import product
from wordvec.models.embedder import Embedder
from wordvec.models.term_table import random_rows
from wordvec.tuning.sample import Terms, Texts
from wordvec.tuning.sparse import on_device, unit_rows

_POWER_STEPS, _SPARE_DIRECTIONS = 3, 16
_STRENGTH_POWER = 0.35  # how much more the strongest directions count
_EVENING_POWER = 0.65  # at 1 all rows would be equally long
_MODEL_SHARE, _RANDOM_SHARE = 0.5, 0.5


def mean_length(rows: Tensor) -> float:
    return max(1e-12, float(rows.norm(dim=1).mean()))


def first_rows(
    documents: csr_array, terms: Terms, sample: Texts, embedder: Embedder, width: int, device: str
) -> Tensor:
    """(terms, width), with a mean length of 1."""
    rows = _structure(documents, width, device)
    learned = torch.from_numpy(_model_rows(terms, sample, embedder)).to(device)
    if learned.shape[1] > width:
        learned = product(learned, leading_directions(learned, width)[0])
    rows[:, width - learned.shape[1] :] += _MODEL_SHARE * normalize(learned)
    rows += _RANDOM_SHARE * torch.from_numpy(random_rows(terms.keys, width)).to(device)
    return rows / mean_length(rows)


def leading_directions(vectors: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Up to `count` right singular vectors, as columns, and their singular values."""
    squares, directions = torch.linalg.eigh(product(vectors.T, vectors).double())
    real = int((squares > 1e-6 * squares[-1]).sum())  # a small collection has fewer
    leading = slice(min(count, real))
    return directions.flip(1)[:, leading].float(), squares.flip(0)[leading].sqrt().float()


def _structure(documents: csr_array, width: int, device: str) -> Tensor:
    """By a randomised singular value decomposition."""
    matrix = unit_rows(documents)
    forward, backward = on_device(matrix, device), on_device(matrix.T, device)
    basis = torch.randn(
        matrix.shape[1], min(width + _SPARE_DIRECTIONS, *matrix.shape), device=device
    )
    for _ in range(_POWER_STEPS):
        basis = backward @ (forward @ basis)
        directions, strengths = leading_directions(basis, basis.shape[1])
        basis = product(basis, directions / strengths)
    directions, strengths = leading_directions(forward @ basis, width)
    rows = product(basis, directions * strengths**_STRENGTH_POWER)
    rows /= rows.norm(dim=1, keepdim=True).clamp(min=1e-6) ** _EVENING_POWER
    return torch.nn.functional.pad(rows / mean_length(rows), (0, width - rows.shape[1]))


def _model_rows(terms: Terms, sample: Texts, embedder: Embedder) -> np.ndarray:
    """For each term, the centred vectors of its words, summed by their counts."""
    rows = terms.of_types(sample.types)
    counts = np.bincount(sample.windows.tokens, minlength=len(rows)).astype(np.float32)
    used = np.flatnonzero(rows >= 0)
    vectors, known = embedder.word_vectors([sample.types[at] for at in used.tolist()])
    vectors = unit_length(vectors - embedder.pooling.centre[0, : vectors.shape[1]])
    places = (rows[used], np.arange(len(used)))
    return np.asarray(csr_array((counts[used] * known, places), (len(terms), len(used))) @ vectors)
