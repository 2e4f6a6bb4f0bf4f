"""One worker's place among those that train a model together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import torch

TIMEOUT_SECONDS = 600
"""How long a collective waits for a worker that has stopped answering."""


@dataclass(frozen=True)
class Group:
    """A group of one needs no process group, and on the CPU does not import torch."""

    rank: int = 0
    size: int = 1
    device: Literal["cpu", "cuda"] = "cpu"
    threads: int = 1

    def all_reduce(self, tensor: "torch.Tensor", *, maximum: bool = False) -> None:
        """Replace the tensor with its sum, or its maximum, over all workers."""
        if self.size > 1:
            import torch.distributed as dist

            dist.all_reduce(tensor, dist.ReduceOp.MAX if maximum else dist.ReduceOp.SUM)

    def start_sum(self, tensor: "torch.Tensor") -> Callable[[], object]:
        """`all_reduce` in the background, for several workers. Call the result to wait for it."""
        import torch.distributed as dist

        work = dist.all_reduce(tensor, async_op=True)
        assert work
        return work.wait

    def sum(self, *values: float) -> list[float]:
        if self.size == 1:
            return list(values)
        import torch

        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        self.all_reduce(tensor)
        return tensor.tolist()

    @contextmanager
    def meeting_at(self, file: str) -> Iterator[None]:
        """Form the process group through a new file, which opens no rendezvous port."""
        if self.size == 1:
            yield
            return
        import torch.distributed as dist

        dist.init_process_group(
            "gloo" if self.device == "cpu" else "nccl",
            store=dist.FileStore(file, self.size),
            rank=self.rank,
            world_size=self.size,
            timeout=timedelta(seconds=TIMEOUT_SECONDS),
        )
        yield
        dist.destroy_process_group()  # not after a failure: the others' errors would hide this one
