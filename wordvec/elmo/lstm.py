"""One projected and clipped LSTM layer, both directions at once. `tape.py` gives the maths."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from wordvec.elmo.products import each_product
from wordvec.elmo.settings import Architecture
from wordvec.elmo.tape import State, Step, Tape, Weights, steps_of

_NO_CELL_CLIP = 1e18
_NO_HIDDEN_CLIP = 6e4  # the most that half precision holds


def _engine_for(tensor: Tensor) -> ModuleType:
    if tensor.is_cuda:
        from wordvec.elmo import gpu_lstm

        return gpu_lstm
    from wordvec.elmo import cpu_lstm

    return cpu_lstm


def _run(x: Tensor, weights: Weights, steps: Sequence[Step], state: State) -> Tape:
    tape = Tape.starting_from(state, steps, weights)
    _engine_for(x).forward(x, weights, tape, steps)
    return tape


class _Recurrence(torch.autograd.Function):
    """`_run` with its backward pass. Each weight's gradient is one product over all steps."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, steps: Sequence[Step], state: State, *fields: Any) -> Tensor:
        *tensors, cell_clip, hidden_clip = fields
        weight, bias, projection = (tensor.detach() for tensor in tensors)
        ctx.weights = Weights(weight, bias, projection, cell_clip, hidden_clip)
        tape = _run(x, ctx.weights, steps, state)
        ctx.steps = steps
        ctx.save_for_backward(x, *tape)
        return tape.hidden[:, steps[0].size :].clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, *saved = (tensor.detach() for tensor in ctx.saved_tensors)
        tape, weights, steps = Tape(*saved), ctx.weights, ctx.steps
        sentences, width = steps[0].size, x.shape[2]
        d_hidden = nn.functional.pad(gradients[0].float(), (0, 0, sentences, 0)).contiguous()
        d_hidden *= tape.hidden.abs() < weights.hidden_clip
        _engine_for(x).backward(d_hidden, weights, tape, steps)

        previous = torch.cat([step.rows(tape.hidden, step.previous) for step in steps], 1)
        d_x = each_product(tape.gates, weights.weight[:, :width].mT)
        d_weight = each_product(torch.cat([x, previous], 2).mT, tape.gates)
        d_bias = tape.gates.sum(1, keepdim=True, dtype=weights.bias.dtype)
        d_projection = each_product(d_hidden[:, sentences:].to(x.dtype).mT, tape.mixed).mT
        return d_x, None, None, d_weight, d_bias, d_projection, None, None


class LstmLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        width, cells = shape.projection, shape.cells
        self.cell_clip = float(shape.cell_clip or _NO_CELL_CLIP)
        self.hidden_clip = float(shape.projection_clip or _NO_HIDDEN_CLIP)
        self.weight = nn.Parameter(torch.randn(2, 2 * width, 4 * cells) * (2 * width) ** -0.5)
        self.bias = nn.Parameter(
            torch.tensor([0.0, 0, 1, 0]).repeat_interleave(cells).repeat(2, 1, 1)
        )
        self.projection = nn.Parameter(torch.randn(2, cells, width) * cells**-0.5)

    def forward(self, x: Tensor, sizes: Sequence[int], state: State) -> tuple[Tensor, State]:
        """The outputs and, outside training, the state of the sentences that ran to the end."""
        dtype, device = self.weight.dtype, x.device.type
        if device not in {"cpu", "cuda"} or dtype == torch.float64:  # no kernel for these
            return self.run_plainly(x, sizes, state), state
        if torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
        x, weight, projection = (t.to(dtype) for t in (x, self.weight, self.projection))
        steps = steps_of(sizes, training=torch.is_grad_enabled())
        clips = self.cell_clip, self.hidden_clip
        if torch.is_grad_enabled():
            return _Recurrence.apply(x, steps, state, weight, self.bias, projection, *clips), state
        tape = _run(x, Weights(weight, self.bias.detach(), projection, *clips), steps, state)
        return tape.hidden[:, sizes[0] :], tape.state_after(steps[-1])

    def run_plainly(self, x: Tensor, sizes: Sequence[int], state: State) -> Tensor:
        """The outputs, in plain torch."""
        hidden, cell = (tensor.expand(-1, sizes[0], -1) for tensor in state)
        outputs = []
        for step in x.split(list(sizes), 1):
            size = step.shape[1]
            gates = torch.cat([step, hidden[:, :size]], 2) @ self.weight + self.bias
            i, g, f, o = gates.chunk(4, -1)
            cell = i.sigmoid() * g.tanh() + f.sigmoid() * cell[:, :size]
            cell = cell.clamp(-self.cell_clip, self.cell_clip)
            hidden = (o.sigmoid() * cell.tanh()) @ self.projection
            hidden = hidden.clamp(-self.hidden_clip, self.hidden_clip)
            outputs.append(hidden)
        return torch.cat(outputs, 1)
