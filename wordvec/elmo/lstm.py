"""One projected and clipped LSTM layer, both directions at once, on packed sentences.

Packed means: sentences sorted longest first, and the rows of each time step end to end, so
`sizes[t]` sentences are still running at step t and nothing is padded. The backward direction
gets its sentences reversed. Tensors are (2 directions, rows, width).
"""

from collections.abc import Sequence
from itertools import accumulate
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from wordvec.elmo.products import each_product
from wordvec.elmo.settings import Architecture

_NO_CLIP = 1e18


class State(NamedTuple):
    hidden: Tensor  # (2, sentences, projection)
    cell: Tensor  # (2, sentences, cells)


def fused_cell(tensor: Tensor) -> ModuleType:
    if tensor.is_cuda:
        from wordvec.elmo import gpu_cell

        return gpu_cell
    from wordvec.elmo import cpu_cell

    return cpu_cell


class _Tape(NamedTuple):
    """What the steps write. Training keeps a row for each token; inference reuses one step's."""

    inputs: Tensor  # the token's input beside the previous hidden state
    gates: Tensor
    cells: Tensor
    mixed: Tensor


def _steps(sizes: Sequence[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def _run(
    x: Tensor,
    weights: Sequence[Tensor],
    sizes: Sequence[int],
    state: State,
    clips: tuple[float, float],
    *,
    keep: bool,
) -> tuple[Tensor, State, _Tape]:
    weight, bias, projection = (w.detach() for w in weights)
    _, cells, width = projection.shape
    rows = x.shape[1] if keep else sizes[0]
    inputs, gates, mixed = (weight.new_empty(2, rows, n) for n in (2 * width, 4 * cells, cells))
    tape = _Tape(inputs, gates, bias.new_empty(2, rows, cells), mixed)
    outputs = weight.new_empty(x.shape)
    cell_forward = fused_cell(x).forward
    hidden, previous = state
    for size, step in zip(sizes, _steps(sizes), strict=True):
        joined, gates, cell, mixed = (t[:, step] if keep else t[:, :size] for t in tape)
        joined[..., :width] = x[:, step]
        joined[..., width:] = hidden[:, :size]
        each_product(joined, weight, out=gates)
        cell_forward(gates, bias, previous[:, :size], cell, mixed, clips[0])
        hidden = torch.clamp(
            each_product(mixed, projection), -clips[1], clips[1], out=outputs[:, step]
        )
        previous = cell
    return outputs, State(hidden, previous), tape


class _Recurrence(torch.autograd.Function):
    """`_run` with its backward pass. Each weight's gradient is one product over all steps."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        sizes: Sequence[int],
        state: State,
        clips: tuple[float, float],
        *weights: Tensor,
    ) -> Tensor:
        outputs, _, tape = _run(x, weights, sizes, state, clips, keep=True)
        ctx.save_for_backward(outputs, state.cell, *weights, *tape)
        ctx.sizes, ctx.clips = sizes, clips
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        outputs, first_cell, weight, bias, projection, *saved = (
            t.detach() for t in ctx.saved_tensors
        )
        tape, width = _Tape(*saved), outputs.shape[2]
        unclipped = outputs.abs() < ctx.clips[1]
        d_hidden = gradients[0].clone(memory_format=torch.contiguous_format)
        d_x, d_cell = torch.empty_like(outputs), torch.zeros_like(first_cell)
        cell_backward = fused_cell(outputs).backward
        steps = _steps(ctx.sizes)
        for t, size in reversed(list(enumerate(ctx.sizes))):
            step, before = steps[t], slice(steps[t - 1].start, steps[t - 1].start + size)
            d_mixed = each_product(d_hidden[:, step].mul_(unclipped[:, step]), projection.mT)
            gates, previous = tape.gates[:, step], tape.cells[:, before] if t else first_cell
            cell_backward(gates, bias, previous, d_cell[:, :size], d_mixed, ctx.clips[0])
            d_joined = each_product(gates, weight.mT)
            d_x[:, step] = d_joined[..., :width]
            if t:
                d_hidden[:, before] += d_joined[..., width:]
        d_weight = each_product(tape.inputs.mT, tape.gates)
        d_projection = each_product(d_hidden.mT, tape.mixed).mT
        d_bias = tape.gates.sum(1, keepdim=True, dtype=bias.dtype)
        return d_x, None, None, None, d_weight, d_bias, d_projection


class LstmLayer(nn.Module):
    """`weight` has the input's rows, then the recurrent ones; gates as in `cpu_cell.py`."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        width, cells = shape.projection, shape.cells
        self._clips = float(shape.cell_clip or _NO_CLIP), float(shape.projection_clip or 6e4)
        self.weight = nn.Parameter(torch.randn(2, 2 * width, 4 * cells) * (2 * width) ** -0.5)
        self.bias = nn.Parameter(
            torch.tensor([0.0, 0, 1, 0]).repeat_interleave(cells).repeat(2, 1, 1)
        )
        self.projection = nn.Parameter(torch.randn(2, cells, width) * cells**-0.5)

    def forward(self, x: Tensor, sizes: Sequence[int], state: State) -> tuple[Tensor, State]:
        """The outputs and, outside training, the state of the sentences that ran to the end."""
        device = x.device.type
        dtype = (
            torch.get_autocast_dtype(device)
            if torch.is_autocast_enabled(device)
            else self.weight.dtype
        )
        weights = self.weight.to(dtype), self.bias, self.projection.to(dtype)
        if torch.is_grad_enabled():
            return _Recurrence.apply(x.to(dtype), sizes, state, self._clips, *weights), state
        return _run(x, weights, sizes, state, self._clips, keep=False)[:2]
