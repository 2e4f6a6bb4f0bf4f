"""The LSTM cell on the GPU: the twin of `cpu_cell.py`, which gives the maths and the layout.

Gates and `mixed` may be in half precision; the cell state and all arithmetic are float32.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

_BLOCK = 1024


@triton.jit
def _tanh(x):  # type: ignore[no-untyped-def]
    return 2.0 * tl.sigmoid(2.0 * x) - 1.0


@triton.jit
def _clip(x, limit):  # type: ignore[no-untyped-def]
    return tl.where(x > limit, limit, tl.where(x < -limit, -limit, x))


@triton.jit
def _gate(gates, bias, inside):  # type: ignore[no-untyped-def]
    return tl.load(gates, inside).to(tl.float32) + tl.load(bias, inside)


@triton.jit
def cell_kernel(  # type: ignore[no-untyped-def]
    gates, bias, previous, cell, mixed,
    gates_stride, previous_stride, cell_stride, mixed_stride, limit,
    CELLS: tl.constexpr, BLOCK: tl.constexpr, BACKWARD: tl.constexpr,
):  # fmt: skip
    """One block of one row of one direction. Going backward, `cell` and `mixed` are gradients."""
    row, direction = tl.program_id(0).to(tl.int64), tl.program_id(2).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = columns < CELLS
    gates += direction * gates_stride + row * 4 * CELLS + columns
    bias += direction * 4 * CELLS + columns
    cell += direction * cell_stride + row * CELLS + columns
    mixed += direction * mixed_stride + row * CELLS + columns

    before = tl.load(previous + direction * previous_stride + row * CELLS + columns, inside)
    i = tl.sigmoid(_gate(gates, bias, inside))
    g = _tanh(_gate(gates + CELLS, bias + CELLS, inside))
    f = tl.sigmoid(_gate(gates + 2 * CELLS, bias + 2 * CELLS, inside))
    o = tl.sigmoid(_gate(gates + 3 * CELLS, bias + 3 * CELLS, inside))
    state = i * g + f * before
    squashed = _tanh(_clip(state, limit))
    if BACKWARD:
        d_out = tl.load(mixed, inside).to(tl.float32)
        d = tl.load(cell, inside) + d_out * o * (1.0 - squashed * squashed)
        d = tl.where(tl.abs(state) < limit, d, 0.0)
        tl.store(gates, d * g * i * (1.0 - i), inside)
        tl.store(gates + CELLS, d * i * (1.0 - g * g), inside)
        tl.store(gates + 2 * CELLS, d * before * f * (1.0 - f), inside)
        tl.store(gates + 3 * CELLS, d_out * squashed * o * (1.0 - o), inside)
        tl.store(cell, d * f, inside)
    else:
        tl.store(cell, _clip(state, limit), inside)
        tl.store(mixed, o * squashed, inside)


def _launcher(*, backward: bool) -> Any:
    def launch(
        gates: Tensor, bias: Tensor, previous: Tensor, cell: Tensor, mixed: Tensor, limit: float
    ) -> None:
        _, rows, cells = cell.shape
        block = min(_BLOCK, triton.next_power_of_2(cells))
        strides = (tensor.stride(0) for tensor in (gates, previous, cell, mixed))
        cell_kernel[rows, triton.cdiv(cells, block), 2](
            gates,
            bias,
            previous,
            cell,
            mixed,
            *strides,
            limit,
            CELLS=cells,
            BLOCK=block,
            BACKWARD=backward,
        )

    return launch


forward = _launcher(backward=False)
backward = _launcher(backward=True)
