"""Running independent tasks with Ray Data. A task reads and writes its own files."""

import gc
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from wordvec.errors import UserError
from wordvec.jobs import runtime
from wordvec.jobs.display import showing

Task = Callable[[], None]

_WORTH_AWAITING = 16


class _Runner:
    """A class, so that a pool of actors can run it too; a task keeps its model in its process."""

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        return _run(row)


def _run(row: dict[str, Any]) -> dict[str, str]:
    """A user's mistake comes back as a value: Ray would wrap and log an exception."""
    import ray

    gc.disable()  # a task makes millions of small objects and no cycles
    try:
        pickle.loads(row["task"])()
    except (UserError, OSError) as error:
        return {"error": str(error), "node": ""}
    finally:
        gc.enable()
    return {"error": "", "node": ray.get_runtime_context().get_node_id()}


def run_tasks(
    label: str,
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    threads: int = 1,
    on_gpus: bool = False,
) -> set[str]:
    """Returns the nodes that did work. Ray repeats a task whose worker or node is lost."""
    with showing(label) as show:
        ray = runtime.connect()
        rows = [{"task": pickle.dumps(task)} for task in tasks]
        source = ray.data.from_items(rows, override_num_blocks=len(rows))
        source.context.target_min_block_size = 0
        if on_gpus:
            pool = ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers or 1, len(rows)))
            results = source.map(_Runner, compute=pool, num_gpus=1)
        else:
            pool = ray.data.TaskPoolStrategy(size=workers)
            results = source.map(_run, compute=pool, num_cpus=threads)
        nodes, errors = set(), list[str]()
        batches = results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        for done, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            nodes.add(row["node"])
            errors += filter(None, [row["error"]])
            show(done / len(rows), f"{done:,} of {len(rows):,} pieces")
            if errors and len(rows) - done > _WORTH_AWAITING:
                break
    if errors:
        raise UserError(errors[0])
    return nodes
