"""Gradient steps on a torch module, shared among workers by DistributedDataParallel."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.rounds import Loss, Round
from wordvec.training.rows import RowAdagrad

_WARM_UP = 0.02


def warm_then_fall(fraction: float) -> float:
    """The share of the learning rate at a point of the schedule."""
    return max(0.01, min(fraction / _WARM_UP, 1, (1 - fraction) / 0.7))


def to_arrays(module: nn.Module) -> Tensors:
    return {name: value.detach().cpu().numpy() for name, value in module.state_dict().items()}


def from_arrays(module: nn.Module, arrays: Tensors, prefix: str = "") -> None:
    module.load_state_dict(
        {name: torch.from_numpy(arrays[prefix + name]) for name in module.state_dict()}
    )


class Stepper:
    """The part of a learner that steps and checkpoints.

    The module's `forward` returns the loss summed over its batch, which may be empty.
    """

    def __init__(
        self,
        module: nn.Module,
        group: Group,
        *,
        rate: float,
        tables: Sequence[RowAdagrad] = (),
        largest_norm: float | None = None,
        rate_share: Callable[[str], float] = lambda _: 1,
    ) -> None:
        self.module, self.group, self._rate = module, group, rate
        self._tables, self._largest_norm = tables, largest_norm
        shares: dict[float, list[Tensor]] = {}
        for name, parameter in module.named_parameters():
            shares.setdefault(rate_share(name), []).append(parameter)
        groups = [{"params": parameters, "share": share} for share, parameters in shares.items()]
        self._adam = torch.optim.Adam(groups, rate, betas=(0.9, 0.99), fused=True)
        self._shared: nn.Module = module
        if group.size > 1:
            # All workers build the module from one seed, so nothing needs to be broadcast.
            self._shared = DistributedDataParallel(
                module, broadcast_buffers=False, init_sync=False, gradient_as_bucket_view=True
            )

    def gradients(
        self, batch: Sequence[Any], predictions: float
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """This worker's loss and the tables' row gradients; the parameters' are left in `.grad`.

        `predictions` counts those of all workers, so that the gradient is that of their mean.
        """
        self._adam.zero_grad()
        loss = self._shared(*batch)
        scale = self.group.size / max(1, predictions)  # DDP averages over workers
        (loss * scale).backward()
        rows = [optimizer.table.take_gradient(self.group) for optimizer in self._tables]
        return loss.detach(), [(ids, gradient / scale) for ids, gradient in rows]

    def step(self, batch: Sequence[Any], predictions: float, schedule: float) -> Tensor:
        loss, rows = self.gradients(batch, predictions)
        if self._largest_norm:
            nn.utils.clip_grad_norm_(self.module.parameters(), self._largest_norm, foreach=True)
        for parameters in self._adam.param_groups:
            parameters["lr"] = self._rate * schedule * parameters["share"]
        self._adam.step()
        for optimizer, (ids, gradient) in zip(self._tables, rows, strict=True):
            optimizer.step(ids, gradient, schedule)
        return loss

    def take_steps(
        self,
        round_: Round,
        batches: Iterable[Sequence[Any]],
        predictions: Sequence[int],
    ) -> Loss:
        """One step for each batch. `predictions` says how many this worker makes in each."""
        of_all_workers = self.group.sum(*predictions)
        total, predicted = torch.zeros((), device=self.group.device), 0
        for step, batch in zip(round_.steps(len(predictions)), batches, strict=False):
            schedule = warm_then_fall((step.start + step.end) / 2)
            total += self.step(batch, of_all_workers[step.number], schedule)
            predicted += predictions[step.number]
        return Loss(total.item(), predicted)

    def state(self) -> Tensors:
        moments = {
            f"adam.{index}.{name}": value
            for index, values in self._adam.state_dict()["state"].items()
            for name, value in values.items()
        }
        moments |= {f"adagrad.{i}": optimizer.squares for i, optimizer in enumerate(self._tables)}
        return to_arrays(self.module) | {name: v.cpu().numpy() for name, v in moments.items()}

    def restore(self, state: Tensors) -> None:
        from_arrays(self.module, state)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, array in state.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                moments.setdefault(int(index), {})[name] = torch.from_numpy(array)
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})
        for number, optimizer in enumerate(self._tables):
            optimizer.squares.copy_(torch.from_numpy(state[f"adagrad.{number}"]))
