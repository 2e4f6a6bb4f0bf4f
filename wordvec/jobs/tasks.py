"""Running independent tasks with Ray Data. A task reads and writes its own files."""

import gc
import pickle
import traceback
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from wordvec.errors import FORESEEN, ChangedError, retried
from wordvec.jobs import runtime
from wordvec.jobs.display import showing
from wordvec.storage.tasks import Task


class _StopFlag:
    """Once a task has failed, those that have not begun do nothing. It lies in Ray's own store."""

    def __init__(self) -> None:
        self._key = f"wordvec-stop-{uuid4().hex}"

    def set(self) -> None:
        self._store()._internal_kv_put(self._key, b"stop")

    def is_set(self) -> bool:
        return bool(self._store()._internal_kv_exists(self._key))

    @staticmethod
    def _store() -> Any:
        from ray.experimental import internal_kv

        return internal_kv


class _Runner:
    """A class, so that a pool of actors can run it too; a task keeps its model in its process."""

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        return _run(row)


def _run(row: dict[str, Any]) -> dict[str, Any]:
    """A failure comes back as a value: on an exception, Ray would abandon the tasks under way."""
    import ray

    task, stop = pickle.loads(row["task"])
    failure: Exception | None = None
    gc.disable()  # a task makes millions of small objects and no cycles
    try:
        if not stop.is_set():
            retried(task, "reading or writing files")
    except FORESEEN as error:
        failure = error
    except Exception:
        failure = RuntimeError(f"a task failed:\n{traceback.format_exc()}")
    finally:
        gc.enable()
    if failure:
        stop.set()
    return {"failure": pickle.dumps(failure), "node": ray.get_runtime_context().get_node_id()}


def run_tasks(
    label: str,
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    threads: int = 1,
    on_gpus: bool = False,
) -> set[str]:
    """Returns the nodes that did work. Ray repeats a task whose worker or node is lost.

    A task's failure is raised only once no task is running any more.
    """
    with showing(label) as show:
        if runtime.is_without_ray():
            for done, task in enumerate(tasks, 1):
                retried(task, "reading or writing files")
                show(done / len(tasks), f"{done:,} of {len(tasks):,} pieces")
            return set()
        ray = runtime.connect()
        stop = _StopFlag()
        rows = [{"task": pickle.dumps((task, stop))} for task in tasks]
        source = ray.data.from_items(rows, override_num_blocks=len(rows))
        source.context.target_min_block_size = 0
        if on_gpus:
            pool = ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers or 1, len(rows)))
            results = source.map(_Runner, compute=pool, num_gpus=1)
        else:
            pool = ray.data.TaskPoolStrategy(size=workers)
            results = source.map(_run, compute=pool, num_cpus=threads)
        nodes, failures = set(), []
        batches = results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        for done, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            nodes.add(row["node"])
            if failure := pickle.loads(row["failure"]):
                failures.append(failure)
            show(done / len(rows), f"{done:,} of {len(rows):,} pieces")
    if failures:
        raise next((f for f in failures if isinstance(f, ChangedError)), failures[0])
    return nodes
