"""The learnable mix of ELMo's layers, for a user's own task model."""

import numpy as np
import torch
from torch import Tensor, nn


class ScalarMix(nn.Module):
    """`gamma * sum(softmax(scalars)[l] * layers[l])`"""

    def __init__(self, layers: int = 3) -> None:
        super().__init__()
        self.scalars = nn.Parameter(torch.zeros(layers))
        self.gamma = nn.Parameter(torch.ones(()))

    def weights(self) -> Tensor:
        """Each layer's factor, gamma included."""
        return self.gamma * self.scalars.softmax(0)

    def forward(self, layers: Tensor | np.ndarray) -> Tensor:
        """Mix along the first axis: (layers, ...) becomes (...)."""
        stacked = torch.as_tensor(layers, device=self.gamma.device)
        if len(stacked) != len(self.scalars):
            raise ValueError(
                f"the first axis must hold {len(self.scalars)} layers, not {len(stacked)}"
            )
        return torch.tensordot(self.weights().to(stacked.dtype), stacked, dims=1)
