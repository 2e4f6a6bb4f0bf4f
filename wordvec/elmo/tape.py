"""What the CPU's and the GPU's LSTM are given. Both do the same sums.

Sentences are packed: sorted longest first, with the rows of each time step end to end, so nothing
is padded. The backward direction gets its sentences reversed. Tensors are (2 directions, rows,
width). For each sentence and step:

    input, candidate, forget, output = [x, previous hidden] @ weight + bias
    cell   = clip(sigmoid(input) * tanh(candidate) + sigmoid(forget) * previous cell)
    mixed  = sigmoid(output) * tanh(cell)
    hidden = clip(mixed @ projection)
"""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class State(NamedTuple):
    hidden: Tensor  # (2, sentences, width)
    cell: Tensor  # (2, sentences, cells), float32


class Weights(NamedTuple):
    weight: Tensor  # (2, 2 * width, 4 * cells): the input's rows, then the recurrent ones
    bias: Tensor  # (2, 1, 4 * cells), float32
    projection: Tensor  # (2, cells, width)
    cell_clip: float
    hidden_clip: float


class Step(NamedTuple):
    """One time step. Each field but `size` is the first of its `size` rows in some tensors."""

    size: int
    row: int
    """In the layer's input."""
    previous: int
    hidden: int
    """In `Tape.hidden`: what it reads and what it writes."""
    previous_cell: int
    cell: int
    """The same in `Tape.cells`."""
    kept: int
    """In `Tape.gates` and `Tape.mixed`."""

    def rows(self, tensor: Tensor, first: int) -> Tensor:
        return tensor[:, first : first + self.size]


def steps_of(sizes: Sequence[int], *, training: bool) -> list[Step]:
    """`sizes[t]` sentences are still running at step t."""
    steps, row, previous = [], 0, 0
    for size in sizes:
        hidden = sizes[0] + row
        if training:
            steps.append(Step(size, row, previous, hidden, previous, hidden, row))
        else:
            steps.append(Step(size, row, previous, hidden, 0, 0, 0))
        row, previous = row + size, hidden
    return steps


class Tape(NamedTuple):
    """What the steps write. Outside training, only `hidden` keeps more than the latest step."""

    hidden: Tensor
    cells: Tensor
    """Both begin with the state that the sentences start from."""
    gates: Tensor
    """Before bias and activation. The backward pass replaces them with their gradient."""
    mixed: Tensor

    @classmethod
    def starting_from(cls, state: State, steps: Sequence[Step], weights: Weights) -> "Tape":
        """A state for one sentence serves all."""
        _, cells, width = weights.projection.shape
        sentences, last = steps[0].size, steps[-1]
        kept_rows = max(sentences, last.kept + last.size)
        tape = cls(
            hidden=weights.weight.new_empty(2, last.hidden + last.size, width),
            cells=weights.bias.new_empty(2, max(sentences, last.cell + last.size), cells),
            gates=weights.weight.new_empty(2, kept_rows, 4 * cells),
            mixed=weights.weight.new_empty(2, kept_rows, cells),
        )
        tape.hidden[:, :sentences] = state.hidden[:, :sentences]
        tape.cells[:, :sentences] = state.cell[:, :sentences]
        return tape

    def state_after(self, step: Step) -> State:
        return State(step.rows(self.hidden, step.hidden), step.rows(self.cells, step.cell))
