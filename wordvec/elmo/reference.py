"""The LSTM cell in plain torch, which both fused cells are checked against."""

from types import ModuleType

import torch
from torch import Tensor


def plain_cell(gates: Tensor, previous: Tensor, limit: float) -> tuple[Tensor, Tensor]:
    i, g, f, o = gates.chunk(4, -1)
    cell = (i.sigmoid() * g.tanh() + f.sigmoid() * previous).clamp(-limit, limit)
    return cell, o.sigmoid() * cell.tanh()


def cell_error(fused: ModuleType, device: str) -> float:
    """The largest deviation, forward or backward, on inputs that reach the clipping."""
    generator = torch.Generator().manual_seed(0)
    gates, bias, previous, d_cell, d_mixed = (
        2 * torch.randn(2, *shape, generator=generator).to(device)
        for shape in ((5, 4 * 48), (1, 4 * 48), (5, 48), (5, 48), (5, 48))
    )
    leaves = [tensor.clone().requires_grad_() for tensor in (gates, previous)]
    outputs = plain_cell(leaves[0] + bias, leaves[1], 3.0)
    expected = [*outputs, *torch.autograd.grad(outputs, leaves, (d_cell, d_mixed))]
    cell, mixed = torch.empty_like(previous), torch.empty_like(previous)
    fused.forward(gates, bias, previous, cell, mixed, 3.0)
    fused.backward(gates, bias, previous, d_cell, d_mixed, 3.0)
    found = (cell, mixed, gates, d_cell)
    return max((a - b).abs().max().item() for a, b in zip(found, expected, strict=True))
