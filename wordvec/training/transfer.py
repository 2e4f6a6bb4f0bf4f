"""Sending arrays to a device and fetching them, without leaving it idle."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def sent_to(array: np.ndarray, device: torch.device | str) -> Tensor:
    """Unlike a plain copy, this does not wait until the GPU has finished all earlier work."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type != "cuda":
        return tensor.to(device)
    return tensor.pin_memory().to(device, non_blocking=True)


def start_fetching(tensor: Tensor) -> Callable[[], np.ndarray]:
    """What it returns waits for the array, but not for work that the GPU was given since."""
    if tensor.is_cpu:
        return tensor.numpy
    copy = tensor.to("cpu", non_blocking=True)
    arrival = torch.cuda.current_stream(tensor.device).record_event()

    def fetched() -> np.ndarray:
        arrival.synchronize()
        return copy.numpy()

    return fetched
