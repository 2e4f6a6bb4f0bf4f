"""A large table of which each step touches a few rows: only those are sent and updated."""

import torch
from torch import Tensor, nn

from wordvec.training.group import Group


class RowTable(nn.Module):
    """Its weight is a buffer, so DistributedDataParallel and Adam leave it alone."""

    weight: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight)
        self._read: list[tuple[Tensor, Tensor]] = []

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.weight.index_select(0, ids)
        if torch.is_grad_enabled():
            self._read.append((ids, rows.requires_grad_()))
        return rows

    def take_gradient(self, group: Group, *, read_once: bool = False) -> tuple[Tensor, Tensor]:
        """The rows that any worker read since the last call, and their summed gradients.

        A row may be listed again, with a gradient of zero.
        `read_once` promises one reading, of distinct rows. A lone worker then has nothing to sum.
        """
        read, self._read = self._read, []
        if read_once and group.size == 1:
            ((ids, rows),) = read
            assert rows.grad is not None
            return ids, rows.grad
        ids = torch.cat([ids for ids, _ in read])
        if group.size == 1 and ids.is_cuda:  # counting distinct rows would wait for the GPU
            touched = ids.sort().values
            places = torch.searchsorted(touched, ids)
        elif group.size == 1:
            touched, places = ids.unique(return_inverse=True)
        else:
            marks = torch.zeros(len(self.weight), dtype=torch.uint8, device=ids.device)
            marks[ids] = 1
            group.all_reduce(marks, maximum=True)
            touched = marks.nonzero()[:, 0]
            places = torch.searchsorted(touched, ids)
        gradients = [torch.zeros_like(rows) if rows.grad is None else rows.grad for _, rows in read]
        gradient = self.weight.new_zeros(len(touched), self.weight.shape[1])
        gradient.index_add_(0, places, torch.cat(gradients))
        group.all_reduce(gradient)
        return touched, gradient


class RowAdagrad:
    """Adagrad with one sum of squares for each row, which adds next to nothing to the memory."""

    def __init__(self, table: RowTable, *, rate: float, start: float) -> None:
        self.table, self._rate = table, rate
        self.squares = table.weight.new_full((len(table.weight),), start)

    def step(self, ids: Tensor, gradient: Tensor, schedule: float) -> None:
        """It uses the gradient up."""
        self.squares.index_add_(0, ids, gradient.norm(dim=1).square() / gradient.shape[1])
        gradient *= (-self._rate * schedule * self.squares[ids].rsqrt())[:, None]
        self.table.weight.index_add_(0, ids, gradient)
