"""How many workers a job gets, and on which devices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from wordvec.errors import UserError
from wordvec.jobs import runtime
from wordvec.jobs.node_types import Node, possible_nodes
from wordvec.jobs.runtime.private import local_resources
from wordvec.models.gpu_trial import fallback_note, gpu_fault
from wordvec.shown import say
from wordvec.training.recipe import UsefulWorkers
from wordvec.training.settings import Placement

_MOST_WORKERS_PER_CORE = 4
_MOST_THREADS_PER_GPU = 16


@dataclass(frozen=True)
class Capacity:
    """The most that can ever be had, which on a cluster that scales is more than is up now."""

    cpus: int
    gpus: int
    node_cpus: tuple[int, ...]
    """Of each node that has any."""

    @classmethod
    def find(cls) -> "Capacity":
        if runtime.is_private():
            here = local_resources()
            return cls(here["CPU"], here["GPU"], (here["CPU"],))
        up = [Node.of(node["Resources"]) for node in runtime.connect().nodes() if node["Alive"]]
        return max(cls.of(up), cls.of(_possible_nodes()), key=lambda one: (one.gpus, one.cpus))

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> "Capacity":
        node_cpus = tuple(node.cpus for node in nodes if node.cpus)
        return cls(sum(node_cpus), sum(node.gpus for node in nodes), node_cpus)


@cache
def _possible_nodes() -> list[Node]:
    return possible_nodes(runtime.connect())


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


def find_workers(settings: Placement, useful: UsefulWorkers | None = None) -> Workers:
    """`place` on this cluster, with its GPUs only if one of them passes the trial."""
    capacity = Capacity.find()
    workers = place(settings, capacity, useful)
    if workers.device == "cuda" and not _gpus_work(settings.device, runtime.is_without_ray()):
        return place(without_gpus(settings), capacity, useful)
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


def place(settings: Placement, capacity: Capacity, useful: UsefulWorkers | None = None) -> Workers:
    """Fill in the defaults, and refuse what Ray would wait for forever."""
    on_gpus = settings.device == "cuda" or (settings.device == "auto" and capacity.gpus > 0)
    if on_gpus and not capacity.gpus:
        raise UserError("--device cuda needs a GPU, and there is none; use --device cpu.")
    count = capacity.gpus if on_gpus else max(1, len(capacity.node_cpus))
    if useful:
        device: Literal["cpu", "cuda"] = "cuda" if on_gpus else "cpu"
        count = max(
            1, min(count, useful(device, settings.threads or max(capacity.node_cpus, default=1)))
        )
    count = settings.workers or count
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
    """The most cores for each with which all workers fit on the nodes."""
    for cpus in (*range(max(node_cpus, default=1), 0, -1), 1 / 2):
        if sum(node // cpus for node in node_cpus) >= workers:
            return cpus
    return 1 / _MOST_WORKERS_PER_CORE
