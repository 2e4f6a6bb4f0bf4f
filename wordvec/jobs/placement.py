"""How many workers a job gets, and on which devices."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from wordvec.errors import UserError
from wordvec.jobs import runtime
from wordvec.jobs.runtime.private import local_resources
from wordvec.models.gpu_trial import fallback_note, gpu_fault
from wordvec.shown import say
from wordvec.training.settings import Placement

_MOST_WORKERS_PER_CORE = 4
_MOST_THREADS_PER_GPU = 16


@dataclass(frozen=True)
class Capacity:
    """The most that can ever be had, which on a cluster that scales is more than is up now."""

    cpus: int
    gpus: int
    node_cpus: tuple[int, ...]
    """Of each node that is up."""

    @classmethod
    def find(cls) -> "Capacity":
        if runtime.is_private():
            here = local_resources()
            return cls(here["CPU"], here["GPU"], (here["CPU"],))
        ray = runtime.connect()
        limits = ray._private.state.state.get_max_resources_from_cluster_config() or {}
        most = (max(limits.get(r, 0), ray.cluster_resources().get(r, 0)) for r in ("CPU", "GPU"))
        cpus, gpus = map(int, most)
        nodes = (int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
        return cls(cpus, gpus, tuple(filter(None, nodes)))


@dataclass(frozen=True)
class Workers:
    device: Literal["cpu", "cuda"]
    count: int
    threads: int
    cpus: float
    """What each books with Ray: less than its threads where the cores are oversubscribed."""


def without_gpus(settings: Placement) -> Placement:
    """For work that is no faster on a GPU, `auto` means the CPU."""
    return settings.model_copy(update={"device": "cpu"}) if settings.device == "auto" else settings


def find_workers(settings: Placement) -> Workers:
    """`place` on this cluster, with its GPUs only if one of them passes the trial."""
    capacity = Capacity.find()
    workers = place(settings, capacity)
    if workers.device == "cuda" and not _gpus_work(settings.device, runtime.is_without_ray()):
        return place(without_gpus(settings), capacity)
    return workers


@cache
def _gpus_work(device: str, without_ray: bool) -> bool:
    if without_ray:
        fault = gpu_fault()
    else:
        ray = runtime.connect()
        fault = ray.get(ray.remote(num_cpus=0, num_gpus=1)(lambda: gpu_fault()).remote())
    if fault:
        say(fallback_note(fault, device))
    return not fault


def place(settings: Placement, capacity: Capacity) -> Workers:
    """Fill in the defaults, and refuse what Ray would wait for forever."""
    on_gpus = settings.device == "cuda" or (settings.device == "auto" and capacity.gpus > 0)
    if on_gpus and not capacity.gpus:
        raise UserError("--device cuda needs a GPU, and there is none; use --device cpu.")
    most_gpus = capacity.gpus if capacity.gpus < 1 << 16 else 1  # a cluster without a limit
    count = settings.workers or (most_gpus if on_gpus else max(1, len(capacity.node_cpus)))
    most = capacity.gpus if on_gpus else _MOST_WORKERS_PER_CORE * capacity.cpus
    if count > most:
        have = f"{capacity.gpus} GPUs" if on_gpus else f"{capacity.cpus} cores"
        raise UserError(f"--workers {count} is more than {have} can run; the most is {most}.")

    cpus = _largest_booking(count, capacity.node_cpus)
    if on_gpus:
        threads = settings.threads or max(1, min(int(cpus), _MOST_THREADS_PER_GPU))
        # The nodes with GPUs may be the smaller ones, so a worker books at most one core.
        return Workers("cuda", count, threads, min(cpus, 1))
    threads = settings.threads or max(1, int(cpus))
    return Workers("cpu", count, threads, min(cpus, threads))


def _largest_booking(workers: int, node_cpus: tuple[int, ...]) -> float:
    """The most cores for each with which all workers fit on the nodes that are up."""
    for cpus in (*range(max(node_cpus, default=1), 0, -1), 1 / 2, 1 / 4):
        if sum(node // cpus for node in node_cpus) >= workers:
            return cpus
    return 1  # the cluster will have to grow
