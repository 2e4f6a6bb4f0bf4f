"""An LSTM layer's steps on the CPU. `tape.py` gives the maths and the layout."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wordvec.elmo import cpu_cell
from wordvec.elmo.products import each_product
from wordvec.elmo.tape import Step, Tape, Weights


def forward(x: Tensor, weights: Weights, tape: Tape, steps: Sequence[Step]) -> None:
    """Fill the tape."""
    for step in steps:
        gates, mixed = step.rows(tape.gates, step.kept), step.rows(tape.mixed, step.kept)
        inputs = torch.cat([step.rows(x, step.row), step.rows(tape.hidden, step.previous)], 2)
        each_product(inputs, weights.weight, out=gates)
        previous, cell = step.rows(tape.cells, step.previous_cell), step.rows(tape.cells, step.cell)
        cpu_cell.forward(gates, weights.bias, previous, cell, mixed, weights.cell_clip)
        torch.clamp(
            each_product(mixed, weights.projection),
            -weights.hidden_clip,
            weights.hidden_clip,
            out=step.rows(tape.hidden, step.hidden),
        )


def backward(d_hidden: Tensor, weights: Weights, tape: Tape, steps: Sequence[Step]) -> None:
    """Give `tape.gates` their gradient, and add to `d_hidden` what later steps pass back.

    `d_hidden` has the rows of `tape.hidden`, and is zero where those are clipped.
    """
    recurrent = weights.weight[:, d_hidden.shape[2] :]
    unclipped = tape.hidden.abs() < weights.hidden_clip
    d_cells = torch.zeros_like(tape.cells[:, : steps[0].size])
    for step in reversed(steps):
        d_mixed = each_product(step.rows(d_hidden, step.hidden), weights.projection.mT)
        gates = step.rows(tape.gates, step.kept)
        previous, d_cell = step.rows(tape.cells, step.previous_cell), step.rows(d_cells, 0)
        cpu_cell.backward(gates, weights.bias, previous, d_cell, d_mixed, weights.cell_clip)
        if step is not steps[0]:
            step.rows(d_hidden, step.previous).addcmul_(
                each_product(gates, recurrent.mT), step.rows(unclipped, step.previous)
            )
