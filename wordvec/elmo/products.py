"""Matrix products. On the CPU they go to oneDNN: torch's default is half as fast on AMD cores."""

from typing import Any

import torch
from torch import Tensor

_HAS_ONEDNN = torch.backends.mkldnn.is_available()
_FEWEST_MULTIPLICATIONS = 1 << 26  # below this, preparing a product costs more than it saves


def _is_for_onednn(a: Tensor, b: Tensor) -> bool:
    return (
        _HAS_ONEDNN
        and a.is_cpu
        and a.dtype != torch.float64
        and a.shape[-2:].numel() * b.shape[-1] >= _FEWEST_MULTIPLICATIONS
    )


def _onednn(a: Tensor, b: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        return _onednn(a, b)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (a, b), gradient = ctx.saved_tensors, gradients[0].contiguous()
        return _onednn(gradient, b.T), _onednn(a.T, gradient)


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` for two matrices."""
    return _Product.apply(a, b) if _is_for_onednn(a, b) else a @ b


def each_product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """`torch.bmm`, outside autograd."""
    if not _is_for_onednn(a, b):
        return torch.bmm(a, b, out=out)
    return torch.stack(list(map(_onednn, a, b)), out=out)
