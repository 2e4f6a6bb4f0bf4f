"""Sending arrays to a device."""

import numpy as np
import torch
from torch import Tensor


def sent_to(array: np.ndarray, device: torch.device | str) -> Tensor:
    """Unlike a plain copy, this does not wait until the GPU has finished all earlier work."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cpu":
        return tensor
    return tensor.pin_memory().to(device, non_blocking=True)
