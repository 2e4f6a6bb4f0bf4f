"""Single pieces of work on a worker's node, which has the cores and memory that a head lacks."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from wordvec.corpus.corpus import Corpus
from wordvec.errors import FORESEEN, retried
from wordvec.jobs import runtime
from wordvec.jobs.placement import Capacity, find_workers
from wordvec.storage.tasks import Task, run_in_turn
from wordvec.training.settings import Device, Placement

T = TypeVar("T")

_FEW_SHARDS = 8  # for so little, a private Ray's task would take longer than the work
_MOST_THREADS = 8


def on_a_worker(work: Callable[[], T], corpus: Corpus, device: Device = "cpu") -> T:
    """For work that grows with this corpus. Every node must see the files that it reads."""
    if runtime.is_without_ray() or (runtime.is_private() and len(corpus.shards) <= _FEW_SHARDS):
        return work()
    ray = runtime.connect()
    on_a_gpu = find_workers(Placement(device=device, workers=1)).device == "cuda"
    threads = min([_MOST_THREADS, *Capacity.find().node_cpus])
    # With `max_calls`, the process ends afterwards and gives its memory back.
    call = ray.remote(num_cpus=threads, num_gpus=int(on_a_gpu), max_calls=1)(_attempt)
    return _result(ray.get(call.remote(work, threads)))


def spread_out(tasks: Sequence[Task]) -> None:
    """Unlike `run_tasks`, this works within `on_a_worker` too."""
    if len(tasks) == 1 or runtime.is_without_ray():
        run_in_turn(tasks)
        return
    ray = sys.modules["ray"] if runtime.has_joined() else runtime.connect()
    call = ray.remote(_attempt)
    for outcome in ray.get([call.remote(task, 1) for task in tasks]):
        _result(outcome)


def _attempt(work: Callable[[], Any], threads: int) -> tuple[Any, BaseException | None]:
    """A foreseen failure comes back as a value, or Ray would put a traceback into its message."""
    import pyarrow as pa
    from threadpoolctl import threadpool_limits

    pa.set_cpu_count(threads)
    try:
        with threadpool_limits(threads):
            return retried(work, "reading or writing files"), None
    except FORESEEN as error:
        return None, error


def _result(outcome: tuple[T, BaseException | None]) -> T:
    result, failure = outcome
    if failure:
        raise failure
    return result
