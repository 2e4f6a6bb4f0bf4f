"""Training with negative sampling: each worker trains a replica of the table, and they merge."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wordvec.cbow.cpu import CpuEngine
from wordvec.cbow.tables import Tables
from wordvec.errors import DivergedError
from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.order import Intake
from wordvec.training.rounds import Loss, Round

if TYPE_CHECKING:
    from wordvec.cbow.gpu import GpuEngine

_LAST_RATE = 1e-4  # of the first
_LEAP_FACTOR, _LEAP = 1.5, 0.5
_FEWEST_PREDICTIONS = 1000  # the loss of fewer is too noisy to judge by
_CHEAP, _DEAR = 0.03, 0.08  # shares of the time that merging takes


def step_range(total_tokens: int, workers: int, round_tokens: int) -> tuple[int, int]:
    """The fewest and the most tokens that each worker trains on between two merges.

    What counts is how far replicas drift, so a training needs as many merges however long it is.
    """
    fewest_merges = min(1000, 250 * workers)
    most = min(round_tokens, total_tokens // (workers * fewest_merges))
    return max(256, most // 4), max(256, most)


def next_step_tokens(tokens: int, merging_share: float, limits: tuple[int, int]) -> int:
    """Merging becomes rarer while it is dear, and commoner while it is cheap."""
    if merging_share > _DEAR:
        return min(2 * tokens, limits[1])
    return max(tokens // 2, limits[0]) if merging_share < _CHEAP else tokens


class NegativeSampling:
    def __init__(
        self,
        tables: Tables,
        table: np.ndarray,
        intake: Intake,
        total_tokens: int,
        group: Group,
        rate_share: float | None = None,
    ) -> None:
        """With a `rate_share`, the rate is that share of the setting, and is on trial."""
        self._settings, self._group = tables.settings, group
        self._is_on_trial, self.rate_share = rate_share is not None, rate_share or 1.0
        self._lowest_loss = math.inf
        self._engine = _engine(tables, table, total_tokens, group)
        threads, keeps_text = self._engine.reading_threads, self._settings.epochs != 1
        self.intake = replace(intake, threads=threads, keeps_text=keeps_text)
        self.round_tokens = self._engine.round_tokens
        self._step_range = step_range(total_tokens, group.size, self.round_tokens)
        self.step_tokens = self._step_range[1]
        self._merger = None
        if group.size > 1:
            import torch

            from wordvec.cbow.merge import Merger

            torch.set_num_threads(group.threads)
            updates = tables.updates_per_position() * self.step_tokens * group.size
            self._merger = Merger(torch.as_tensor(self._engine.table), updates, group)

    def train(self, round_: Round) -> Loss:
        count = round_.step_count(self.step_tokens) if self._merger else 1
        began, merging_before = time.perf_counter(), self._merger.seconds if self._merger else 0
        edges = len(round_.windows.tokens) * np.arange(count + 1) // count
        losses = []
        for step in round_.steps(count):
            windows = round_.windows.starting_in(edges[step.number], edges[step.number + 1])
            rates = self._rate(step.start), self._rate(step.end)
            losses.append(self._engine.train(windows, rates, round_.rng))
            if self._merger:
                self._merger.after_step()
        loss = Loss(*map(sum, zip(*losses, strict=True)))
        if self._merger:
            spent = self._merger.seconds - merging_before, time.perf_counter() - began
            merging, whole = self._group.sum(*spent)
            self.step_tokens = next_step_tokens(self.step_tokens, merging / whole, self._step_range)
        if self._is_on_trial:
            self._check_stability(Loss(*self._group.sum(*loss)))
        return loss

    def _check_stability(self, loss: Loss) -> None:
        """Steps that overshoot make the loss leap, long before any number overflows."""
        total, predictions = loss
        if predictions >= _FEWEST_PREDICTIONS:
            if total / predictions > _LEAP_FACTOR * self._lowest_loss + _LEAP:
                raise DivergedError(
                    "training stopped because its loss leapt; lower --learning-rate."
                )
            self._lowest_loss = min(self._lowest_loss, total / predictions)

    def state(self) -> Tensors:
        if self._merger:
            self._merger.merge_all()
        return {"table": self._engine.on_host(), "rate_share": np.array(self.rate_share)}

    def restore(self, state: Tensors) -> None:
        self._engine.load(state["table"])
        self.rate_share = float(state.get("rate_share", 1))
        if self._merger:
            self._merger.reset()

    def metrics(self) -> dict[str, float]:
        if not self._merger:
            return {}
        return {"merge_bytes": self._merger.bytes_sent, "merge_seconds": self._merger.seconds}

    def _rate(self, fraction: float) -> float:
        assert self._settings.learning_rate is not None
        return self.rate_share * self._settings.learning_rate * max(_LAST_RATE, 1 - fraction)


def _engine(
    tables: Tables, table: np.ndarray, total_tokens: int, group: Group
) -> "CpuEngine | GpuEngine":
    if group.device == "cpu":
        layout = tables.layout(table, CpuEngine.positions_in_flight(group.threads))
        return CpuEngine(layout, tables.odds(), group.threads)
    from wordvec.cbow.gpu import GpuEngine

    return GpuEngine(tables, table, total_tokens, group)
