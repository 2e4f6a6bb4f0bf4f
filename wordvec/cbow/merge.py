"""Merging the replicas of the table that workers have trained apart.

With d(k) worker k's change to a row since the row was last merged, the row moves by

    sum(d) * min(1, sum(|d(k)|^2) / |sum(d)|^2)

which averages changes that agree (each worker has made the whole correction already) and adds
those that are independent. A row is merged about as often as it is used: the commonest after
every step, those half as common after every second step, and so on. Of the rows that are due,
only those that some worker changed are sent.
"""

import time

import numpy as np
import torch

from wordvec.training.group import Group

_UPDATES_BETWEEN_MERGES = 64  # over all workers
_LONGEST_WAIT = 64  # steps
BLOCK_ROWS = 1 << 15


def merge_periods(updates_per_step: np.ndarray) -> np.ndarray:
    """Every how many steps each row is merged: a power of two."""
    wanted = _UPDATES_BETWEEN_MERGES / np.maximum(updates_per_step, 1e-9)
    return 2 ** np.floor(np.log2(np.clip(wanted, 1, _LONGEST_WAIT))).astype(np.int64)


class Merger:
    def __init__(self, table: torch.Tensor, updates_per_step: np.ndarray, group: Group) -> None:
        self._table, self._group = table, group
        periods = merge_periods(updates_per_step)
        order = np.argsort(periods, kind="stable")
        self._periods = periods[order]
        self._rows = torch.from_numpy(order).to(table.device)
        self._merged = table[self._rows]  # each row as it was after its last merge
        self._steps = 0
        self.bytes_sent = 0
        """What this worker has handed to the collectives."""
        self.seconds = 0.0

    def reset(self) -> None:
        """Take the table as it is now for the merged one."""
        self._merged = self._table[self._rows]

    def after_step(self) -> None:
        self._steps += 1
        self._merge(int(np.searchsorted(self._periods, self._steps & -self._steps, "right")))

    def merge_all(self) -> None:
        self._merge(len(self._rows))

    def _merge(self, due: int) -> None:
        if self._table.is_cuda:
            torch.cuda.synchronize()  # or the kernel's time would count as merging
        began = time.perf_counter()
        for start in range(0, due, BLOCK_ROWS):
            block = slice(start, min(due, start + BLOCK_ROWS))
            self._merge_block(self._rows[block], self._merged[block])
        self.seconds += time.perf_counter() - began

    def _merge_block(self, rows: torch.Tensor, merged: torch.Tensor) -> None:
        change = self._table.index_select(0, rows).sub_(merged)
        squares = torch.linalg.vector_norm(change, dim=1).square_()
        self._send(squares)
        changed = squares.nonzero()[:, 0]
        if not len(changed):
            return
        change = change.index_select(0, changed)
        self._send(change)
        together = torch.linalg.vector_norm(change, dim=1).square_()
        factor = (squares[changed] / together).clamp_(max=1)
        result = merged.index_select(0, changed).addcmul_(change, factor[:, None])
        merged.index_copy_(0, changed, result)
        self._table.index_copy_(0, rows[changed], result)

    def _send(self, tensor: torch.Tensor) -> None:
        self._group.all_reduce(tensor)
        self.bytes_sent += tensor.nbytes
