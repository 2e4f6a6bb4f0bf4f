"""An LSTM layer's steps on a GPU: the tiles of `gpu_kernel.py`, in order, and their launch.

Stages are numbered from 4, four to a step: the cell and the hidden stage of one direction, then of
the other. A hidden stage has few tiles, which would leave most of the GPU idle. So its tickets come
in the middle of the next cell stage, which is the other direction's and does not wait for it.
"""

from collections.abc import Sequence
from math import gcd
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
from torch import Tensor

from wordvec.corpus.windows import spread
from wordvec.elmo import gpu_kernel
from wordvec.elmo.tape import Step, Tape, Weights
from wordvec.training.transfer import sent_to

_FIRST_STAGE = 4  # the first step waits for stages before it, which have no tiles
_SLICE_LENGTH = 2048
_SHARED_BYTES_FOR_LARGE = 200_000


class Tiling(NamedTuple):
    """The size of tiles. The names are the kernels' and Triton's."""

    ROWS: int
    CELL_COLUMNS: int
    HIDDEN_COLUMNS: int
    DEPTH: int
    num_warps: int
    num_stages: int


class Tilings(NamedTuple):
    forward: Tiling
    backward: Tiling


LARGE = Tilings(Tiling(128, 64, 256, 64, 8, 3), Tiling(64, 64, 256, 64, 8, 3))
"""The fastest on an H100."""
SMALL = Tilings(Tiling(128, 32, 128, 64, 8, 3), Tiling(64, 32, 128, 64, 4, 3))
"""These need less than 99 KB of shared memory, which every GPU since Ampere has."""


def _tilings(device: torch.device) -> Tilings:
    if device.type != "cuda":  # Triton's interpreter
        return SMALL
    gpu: Any = torch.cuda.get_device_properties(device)
    return LARGE if gpu.shared_memory_per_block_optin >= _SHARED_BYTES_FOR_LARGE else SMALL


def tickets_for(cell_tiles: np.ndarray, hidden_tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given each step's numbers of tiles: each ticket's stage and tile, and each stage's tiles."""
    cell, hidden = np.append(cell_tiles.repeat(2), 0), np.append(0, hidden_tiles.repeat(2))
    stage, half, zero = _FIRST_STAGE + 2 * np.arange(len(cell)), cell // 2, np.zeros_like(cell)
    runs = [(stage, zero, half), (stage - 1, zero, hidden), (stage, half, cell - half)]
    stages, firsts, counts = np.array(runs).transpose(1, 2, 0).reshape(3, -1)
    tickets = np.stack([stages.repeat(counts), spread(firsts, counts)], 1, dtype=np.int32)
    return tickets, np.bincount(stages, counts).astype(np.int32)


def _launch(
    kernel: Any,
    tiling: Tiling,
    slices: int,
    weights: Weights,
    tape: Tape,
    steps: Sequence[Step],
    **arguments: Any,
) -> None:
    _, cells, width = weights.projection.shape
    table = np.array(steps, np.int32)
    blocks = -(-table[:, 0] // tiling.ROWS)
    tickets, left = tickets_for(
        blocks * triton.cdiv(cells, tiling.CELL_COLUMNS),
        blocks * triton.cdiv(width, tiling.HIDDEN_COLUMNS) * slices,
    )
    with torch.cuda.device_of(weights.weight):
        kernel[(len(tickets),)](
            *(sent_to(array, weights.weight.device) for array in (tickets, left, table)),
            *weights,
            *tape,
            *(tensor.shape[1] for tensor in (tape.hidden, tape.cells, tape.mixed)),
            WIDTH=width,
            CELLS=cells,
            **arguments,
            **tiling._asdict(),
        )


def forward(x: Tensor, weights: Weights, tape: Tape, steps: Sequence[Step]) -> None:
    """Fill the tape."""
    inputs = {"x": x.contiguous(), "x_rows": x.shape[1], "TRAINING": steps[0].cell > 0}
    _launch(gpu_kernel.forward, _tilings(x.device).forward, 1, weights, tape, steps, **inputs)


def backward(d_hidden: Tensor, weights: Weights, tape: Tape, steps: Sequence[Step]) -> None:
    """As on the CPU."""
    sentences, gates = steps[0].size, tape.gates.shape[2]
    slices = gcd(gates // 16, max(1, gates // _SLICE_LENGTH))
    inputs = {
        "d_hidden": d_hidden,
        "d_cells": torch.zeros_like(tape.cells[:, :sentences]),
        "sentence_count": sentences,
        "SLICES": slices,
    }
    tiling = _tilings(d_hidden.device).backward
    _launch(gpu_kernel.backward, tiling, slices, weights, tape, steps[::-1], **inputs)
