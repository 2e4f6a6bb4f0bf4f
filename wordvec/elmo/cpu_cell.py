"""The LSTM cell on the CPU, fused into one pass each way. `tape.py` gives the maths.

A row of `gates` holds input, candidate, forget and output, each `cells` wide, before bias and
activation. Arrays are (2 directions, rows, width), and the width is a multiple of 16.
"""

from typing import Any

import numpy as np
from torch import Tensor

from wordvec.training.simd import LANES, clip, exp, if_positive, inlined, kernel, load, splat, store


@inlined
def _sigmoid(x: Any) -> Any:
    return splat(1) / (splat(1) + exp(splat(0) - x))


@inlined
def _tanh(x: Any) -> Any:
    return splat(2) / (splat(1) + exp(splat(-2) * x)) - splat(1)


@inlined
def _activated(gates: np.ndarray, bias: np.ndarray, row: int, c: int) -> Any:
    n = gates.shape[1] // 4
    return (
        _sigmoid(load(gates, row, c) + load(bias, 0, c)),
        _tanh(load(gates, row, n + c) + load(bias, 0, n + c)),
        _sigmoid(load(gates, row, 2 * n + c) + load(bias, 0, 2 * n + c)),
        _sigmoid(load(gates, row, 3 * n + c) + load(bias, 0, 3 * n + c)),
    )


@kernel
def _forward(
    gates: np.ndarray,
    bias: np.ndarray,
    previous: np.ndarray,
    cell: np.ndarray,
    mixed: np.ndarray,
    limit: float,
) -> None:
    for row in range(len(gates)):
        for c in range(0, cell.shape[1], LANES):
            i, g, f, o = _activated(gates, bias, row, c)
            state = clip(i * g + f * load(previous, row, c), limit)
            store(cell, row, c, state)
            store(mixed, row, c, o * _tanh(state))


@kernel
def _backward(
    gates: np.ndarray,
    bias: np.ndarray,
    previous: np.ndarray,
    d_cell: np.ndarray,
    d_mixed: np.ndarray,
    limit: float,
) -> None:
    n, zero, one = d_cell.shape[1], splat(0), splat(1)
    for row in range(len(gates)):
        for c in range(0, n, LANES):
            i, g, f, o = _activated(gates, bias, row, c)
            before, d_out = load(previous, row, c), load(d_mixed, row, c)
            state = i * g + f * before
            squashed = _tanh(clip(state, limit))
            d = load(d_cell, row, c) + d_out * o * (one - squashed * squashed)
            d = if_positive(splat(limit * limit) - state * state, d, zero)
            store(gates, row, c, d * g * i * (one - i))
            store(gates, row, n + c, d * i * (one - g * g))
            store(gates, row, 2 * n + c, d * before * f * (one - f))
            store(gates, row, 3 * n + c, d_out * squashed * o * (one - o))
            store(d_cell, row, c, d * f)


def _each_direction(function: Any, tensors: tuple[Tensor, ...], limit: float) -> None:
    for arrays in zip(*(tensor.numpy() for tensor in tensors), strict=True):
        function(*arrays, limit)


def forward(
    gates: Tensor, bias: Tensor, previous: Tensor, cell: Tensor, mixed: Tensor, limit: float
) -> None:
    """Write `cell`, which may be `previous` itself, and `mixed`."""
    _each_direction(_forward, (gates, bias, previous, cell, mixed), limit)


def backward(
    gates: Tensor, bias: Tensor, previous: Tensor, d_cell: Tensor, d_mixed: Tensor, limit: float
) -> None:
    """Replace `gates` with their gradient, and `d_cell` with that of the previous cell."""
    _each_direction(_backward, (gates, bias, previous, d_cell, d_mixed), limit)
