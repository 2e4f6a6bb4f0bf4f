"""Checking the CPU's and the GPU's LSTM against the same maths in plain torch."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wordvec.elmo.lstm import LstmLayer
from wordvec.elmo.settings import Architecture
from wordvec.elmo.tape import State


def lstm_errors(
    shape: Architecture, sizes: Sequence[int], device: str, dtype: torch.dtype = torch.float32
) -> dict[str, float]:
    """How far a layer's results lie from the plain ones, each as a share of their length."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        layer = LstmLayer(shape).to(device)
        x, d_outputs = (2 * torch.randn(2, 2, sum(sizes), shape.projection)).to(device)
        start = State(
            *(torch.randn(2, sizes[0], n).to(device) for n in (shape.projection, shape.cells))
        )
    leaves = {"x": x.requires_grad_()} | dict(layer.named_parameters())

    def with_gradients(outputs: Tensor) -> dict[str, Tensor]:
        gradients = torch.autograd.grad(outputs, list(leaves.values()), d_outputs.to(outputs.dtype))
        return {"training": outputs} | {f"d {n}": g for n, g in zip(leaves, gradients, strict=True)}

    expected = with_gradients(layer.run_plainly(x, sizes, start))
    expected["encoding"] = expected["training"]
    with torch.autocast(device, dtype, enabled=dtype != torch.float32):
        outputs = layer(x, sizes, start)[0]
        with torch.no_grad():
            encoded = layer(x, sizes, start)[0]
    found = with_gradients(outputs) | {"encoding": encoded}
    return {n: ((found[n] - plain).norm() / plain.norm()).item() for n, plain in expected.items()}
