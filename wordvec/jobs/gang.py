"""Running one function on several workers at once with Ray Train, joined by a process group."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

from wordvec.errors import FORESEEN, is_passing
from wordvec.jobs import runtime
from wordvec.jobs.display import saying_if_compiling
from wordvec.jobs.placement import Workers
from wordvec.storage.files import remove_folder
from wordvec.training.group import TIMEOUT_SECONDS, Group

_RESTARTS = 3
_WATCH_SECONDS = 0.5


@dataclass(frozen=True)
class _Member:
    work: Callable[[Group], None]
    workers: Workers
    meeting_place: Path | None
    """A local folder for the group's rendezvous; on a cluster Ray Train forms the group."""

    def __call__(self) -> None:
        import ray.train
        from ray.train.collective import broadcast_from_rank_zero

        device, context = self.workers.device, ray.train.get_context()
        if self.workers.device == "cuda":
            import torch
            from ray.train.torch import get_device

            torch.cuda.set_device(get_device())
        group = Group(context.get_world_rank(), self.workers.count, device, self.workers.threads)
        if self.meeting_place is None or group.size == 1:
            self.work(group)
            return
        with group.meeting_at(str(self.meeting_place / broadcast_from_rank_zero(uuid4().hex))):
            self.work(group)


def _trainer(train_loop: Callable[[], None], workers: Workers, **options: Any) -> Any:
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    # Each of these starts a process. The cleaner also waits 12 s for a missing API server.
    base, unneeded = DataParallelTrainer, {"DatasetsCallback"}
    if runtime.is_private():  # TorchTrainer would open its rendezvous port on every interface
        unneeded.add("PlacementGroupCleanerCallback")
    elif workers.count > 1:
        from ray.train.torch import TorchConfig, TorchTrainer

        base, options["torch_config"] = TorchTrainer, TorchConfig(timeout_s=TIMEOUT_SECONDS)

    def callbacks(trainer: Any) -> list[Any]:
        usual = base._create_default_callbacks(trainer)
        return [callback for callback in usual if type(callback).__name__ not in unneeded]

    return type("Trainer", (base,), {"_create_default_callbacks": callbacks})(train_loop, **options)


def _fit(trainer: Any, watch: Callable[[], None]) -> None:
    """In another thread: in the main one, Ray Train answers Ctrl-C with exit status 0."""
    outcome: Future[None] = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=fit, daemon=True).start()
    while not wait([outcome], _WATCH_SECONDS).done:
        watch()
    outcome.result()


def run_gang(work: Callable[[Group], None], workers: Workers, watch: Callable[[], None]) -> None:
    """If a worker is lost, all start `work` again. If one meets a mistake, all end at once."""
    if runtime.is_without_ray():
        _run_here(work, workers, watch)
        return
    ray = runtime.connect()
    for restarts_left in range(_RESTARTS, -1, -1):
        try:
            _run_once(ray, work, workers, watch)
            return
        except ray.train.WorkerGroupError as error:
            for failure in error.worker_failures.values():
                is_worth_a_restart = is_passing(failure) and restarts_left
                if isinstance(failure, FORESEEN) and not is_worth_a_restart:
                    raise failure from None
            if not restarts_left:
                raise


def _run_here(work: Callable[[Group], None], workers: Workers, watch: Callable[[], None]) -> None:
    """In this thread, so that Ctrl-C stops it."""
    done = threading.Event()

    def keep_watching() -> None:
        while not done.wait(_WATCH_SECONDS):
            watch()

    (watcher := threading.Thread(target=keep_watching)).start()
    try:
        with saying_if_compiling():
            work(Group(device=workers.device, threads=workers.threads))
    finally:
        done.set()
        watcher.join()


def _run_once(
    ray: Any,
    work: Callable[[Group], None],
    workers: Workers,
    watch: Callable[[], None],
) -> None:
    private, name = runtime.is_private(), f".ray-{uuid4().hex[:16]}"
    # Ray Train wants a folder for its checkpoints. There are none, so no worker needs to see it.
    storage = runtime.scratch() if private else Path(gettempdir())
    member = _Member(work, workers, storage if private else None)
    on_gpus = workers.device == "cuda"
    options = {
        "scaling_config": ray.train.ScalingConfig(
            num_workers=workers.count,
            use_gpu=on_gpus,
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": 1} if on_gpus else {}),
        ),
        "run_config": ray.train.RunConfig(name=name, storage_path=str(storage)),
    }

    def train_loop() -> None:
        member()

    try:
        _fit(_trainer(train_loop, workers, **options), watch)
    finally:
        remove_folder(storage / name)
