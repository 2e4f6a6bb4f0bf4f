"""Sparse matrices times tables of rows, on the CPU or a GPU."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor


def on_device(matrix: csr_array, device: torch.device | str) -> Tensor:
    matrix = matrix.tocsr()
    starts, columns = (
        torch.from_numpy(a.astype(np.int32)) for a in (matrix.indptr, matrix.indices)
    )
    values = torch.from_numpy(matrix.data.astype(np.float32))
    with warnings.catch_warnings(action="ignore"):  # torch calls this layout a beta
        return torch.sparse_csr_tensor(starts, columns, values, matrix.shape).to(device)


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(1))
    values = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


class Sums(torch.autograd.Function):
    """`matrix @ rows`, with the gradient for the rows."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, rows: Tensor) -> Tensor:
        ctx.matrix = matrix
        return on_device(matrix, rows.device) @ rows

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        gradient = gradients[0].contiguous()
        return None, on_device(ctx.matrix.T, gradient.device) @ gradient
