"""Merging the replicas of the table that workers have trained apart.

With d(k) worker k's change to a row since the row was last merged, the row moves by

    sum(d) * min(1, sum(|d(k)|^2) / |sum(d)|^2)

which averages changes that agree (each worker has made the whole correction already) and adds
those that are independent. A row is merged about as often as it is used: the commonest after
every step, those half as common after every second step, and so on. Rows of one period take turns,
so all steps send the same amount. A row that the corpus cannot change is never sent.

Changes travel as bfloat16 while the next step trains, and take effect after it. What rounding took
from a worker's change stays in its replica, and goes with the next one. Among more than two workers
the few busiest rows would suffer from that delay, so their merge is waited for.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from wordvec.training.group import Group

_LONGEST_WAIT = 64  # steps
_BUSIEST_ROWS = 256
_BLOCK_ROWS = 1 << 15


def merge_periods(updates_per_step: np.ndarray, workers: int) -> np.ndarray:
    """Every how many steps each row is merged: a power of two, or 0 for never.

    The updates are those of all workers. Fewer replicas bear more of them between two merges.
    """
    between_merges = max(64, 2048 // workers**2)
    wanted = between_merges / np.maximum(updates_per_step, 1e-9)
    periods = 2 ** np.floor(np.log2(np.clip(wanted, 1, _LONGEST_WAIT))).astype(np.int64)
    return np.where(updates_per_step > 0, periods, 0)


class _UnderWay(NamedTuple):
    rows: torch.Tensor
    own: torch.Tensor
    """This worker's changes, each followed by its squared length."""
    summed: torch.Tensor
    """The same over all workers, once `wait` has returned."""
    wait: Callable[[], object]


class Merger:
    def __init__(self, table: torch.Tensor, updates_per_step: np.ndarray, group: Group) -> None:
        self._table, self._group = table, group
        periods = merge_periods(updates_per_step, group.size)
        busiest = np.argsort(-updates_per_step)[: _BUSIEST_ROWS if group.size > 2 else 0]
        self._used, self._busiest = (
            self._on_device(np.flatnonzero(periods)),
            self._on_device(busiest),
        )
        periods[busiest] = 0
        self._by_period = {
            period: self._on_device(np.flatnonzero(periods == period))
            for period in np.unique(periods[periods > 0]).tolist()
        }
        self._merged = table.clone()  # each row as it was after its last merge
        self._under_way: _UnderWay | None = None
        self._steps = 0
        self.bytes_sent = 0
        """What this worker has handed to the collectives."""
        self.seconds = 0.0
        """For which merging has held training up."""

    def reset(self) -> None:
        """Take the table as it is now for the merged one."""
        self._merged.copy_(self._table)

    def after_step(self) -> None:
        began = self._now()
        self._receive()
        if len(self._busiest):
            self._send(self._busiest)
            self._receive()
        if turns := [
            rows[self._steps % period :: period] for period, rows in self._by_period.items()
        ]:
            self._send(torch.cat(turns))
        self._steps += 1
        self.seconds += self._now() - began

    def merge_all(self) -> None:
        """Afterwards all replicas are equal."""
        self._receive()
        for rows in self._used.split(_BLOCK_ROWS):
            self._send(rows)
            self._receive()
        self._table.copy_(self._merged)

    def _send(self, rows: torch.Tensor) -> None:
        change = self._table.index_select(0, rows).sub_(self._merged.index_select(0, rows))
        own = change.new_empty((len(rows), change.shape[1] + 1), dtype=torch.bfloat16)
        own[:, :-1] = change
        own[:, -1] = torch.linalg.vector_norm(change, dim=1).square_()
        summed = own.clone()
        self._under_way = _UnderWay(rows, own, summed, self._group.start_sum(summed))
        self.bytes_sent += summed.nbytes

    def _receive(self) -> None:
        if self._under_way is None:
            return
        rows, own, summed, wait = self._under_way
        self._under_way = None
        wait()
        move = summed[:, :-1].float()
        together = torch.linalg.vector_norm(move, dim=1).square_().clamp_(min=1e-30)
        move *= (summed[:, -1] / together).clamp_(max=1)[:, None]
        self._merged.index_add_(0, rows, move)
        self._table.index_add_(0, rows, move.sub_(own[:, :-1]))

    def _on_device(self, rows: np.ndarray) -> torch.Tensor:
        return torch.tensor(rows, device=self._table.device)

    def _now(self) -> float:
        if self._table.is_cuda:  # this stream alone, as the sum runs on another
            torch.cuda.current_stream().synchronize()
        return time.perf_counter()
