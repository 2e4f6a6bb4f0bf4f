"""What the functions share: where a job runs, and where its models lie."""

import os
import shutil
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from wordvec.api import FoundModel, find_model
from wordvec.jobs import runtime
from wordvec.library.child import in_child
from wordvec.models.embedder import Embedder
from wordvec.reading.inputs import Inputs
from wordvec.shown import is_quiet
from wordvec.training.settings import Placement

T = TypeVar("T")
P = TypeVar("P", bound=Placement)

Model = Embedder | str | Path
"""A loaded model, or any MODEL."""

_FEW_BYTES, _FEW_FILES = 32 << 20, 200  # these are read sooner than Ray starts


@contextmanager
def progress_shown(shown: bool) -> Iterator[None]:
    token = is_quiet.set(not shown)
    try:
        yield
    finally:
        is_quiet.reset(token)


def has_cluster() -> bool:
    return runtime.has_joined() or not runtime.is_private()


def asks_for_ray(settings: Placement) -> bool:
    return (settings.workers or 1) > 1 or has_cluster()


def wants_ray(inputs: Inputs, settings: Placement) -> bool:
    is_large = len(inputs.files) > _FEW_FILES or sum(f.size for f in inputs.files) > _FEW_BYTES
    return is_large or asks_for_ray(settings)


def as_threads(settings: P) -> P:
    """In this process, the workers that somebody asks for are threads, as in gensim."""
    threads = settings.workers and settings.workers * (settings.threads or 1)
    return settings.model_copy(update={"workers": None, "threads": threads or settings.threads})


def run_job(job: Callable[[], T], *, on_ray: bool, uses_torch: bool = False) -> T:
    if on_ray:
        return in_child(job)
    with runtime.without_ray(), ExitStack() as restoring:
        if uses_torch:
            import torch

            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            restoring.enter_context(torch.random.fork_rng(gpus))
            restoring.enter_context(torch.inference_mode(False))
            restoring.enter_context(torch.enable_grad())
            restoring.callback(torch.set_num_threads, torch.get_num_threads())
        return job()


def stored_model(model: Model, scratch: Path) -> FoundModel:
    """A model whose mix was changed after loading is written to a scratch folder first."""
    if not isinstance(model, Embedder):
        return find_model(model)
    stored = model.model
    if not model.is_stored:
        stored = model.write(Path(mkdtemp(dir=scratch)))
        stored.manifest.write(stored.folder)
    return FoundModel(stored, str(stored.folder))


def remove_with(owner: object, folder: Path) -> None:
    """Once nothing refers to `owner`, or at the end of this process. A fork leaves it alone."""
    pid = os.getpid()

    def remove() -> None:
        if os.getpid() == pid:
            shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(owner, remove)
