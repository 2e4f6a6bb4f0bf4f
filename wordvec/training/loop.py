"""The training loop of every model: rounds, the schedule, checkpoints and resuming."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from wordvec.corpus.windows import Windows
from wordvec.errors import DivergedError
from wordvec.storage.progress import Progress
from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.meter import Meter
from wordvec.training.order import Intake, Stream
from wordvec.training.rounds import Loss, Round
from wordvec.training.settings import TrainSettings
from wordvec.training.workspace import Workspace

_FEWEST_ROUNDS = 40
_REPORT_SECONDS = 0.5


class Learner(Protocol):
    """A model in training. Every worker makes the same calls in the same order."""

    step_tokens: int
    round_tokens: int
    """The smallest and the largest share of a round that suit it."""

    def train(self, round_: Round) -> Loss: ...

    def state(self) -> Tensors:
        """All that resuming needs, the same on every worker."""

    def restore(self, state: Tensors) -> None: ...


class Reader(Learner, Protocol):
    """A learner that is given the corpus's text, round by round."""

    intake: Intake


class Course(NamedTuple):
    """The stream of tokens that a training goes through."""

    tokens: int
    epoch_tokens: int
    read: Callable[[Iterable[tuple[int, int]]], Iterator[Windows]]
    """For each range of positions, the windows that start in it."""


def train(
    learner: Reader,
    workspace: Workspace,
    settings: TrainSettings,
    group: Group,
    *,
    resumes: bool = True,
) -> tuple[Tensors, Progress]:
    """Some epochs of the corpus."""
    assert settings.epochs is not None
    stream = Stream(workspace.corpus, learner.intake, settings.seed)
    course = Course(settings.epochs * stream.epoch_tokens, stream.epoch_tokens, stream.read)
    return follow(course, learner, workspace, settings, group, resumes=resumes)


def follow(
    course: Course,
    learner: Learner,
    workspace: Workspace,
    settings: TrainSettings,
    group: Group,
    *,
    resumes: bool = True,
) -> tuple[Tensors, Progress]:
    """Train to the schedule's end, from the checkpoint if there is one. Returns the last state."""
    total = course.tokens
    limit = 60 * (settings.max_minutes or math.inf)
    progress = _resume(learner, workspace) if resumes else Progress()
    largest = min(
        learner.round_tokens, max(learner.step_tokens, total // (_FEWEST_ROUNDS * group.size))
    )
    rounds = math.ceil(total / (largest * group.size))  # equal ones: a tiny last one would be noise
    starts = range(progress.tokens, total, math.ceil(total / rounds))

    def share(start: int, rank: int) -> tuple[int, int]:
        tokens = min(starts.step, total - start)
        return start + tokens * rank // group.size, start + tokens * (rank + 1) // group.size

    meter, clock = Meter(progress), _Clock(progress.seconds, settings.checkpoint_minutes, group)
    round_seconds = 0.0
    shares = course.read(share(start, group.rank) for start in starts)
    for start, windows in zip(starts, shares, strict=True):
        tokens = min(starts.step, total - start)
        end = min(1, max((start + tokens) / total, (progress.seconds + round_seconds) / limit))
        rng = np.random.default_rng([settings.seed, start, group.rank])
        round_ = Round(windows, tokens // group.size, progress.fraction, end, rng)
        is_first = start == starts.start  # so its length cannot be foreseen
        if settings.max_minutes and (is_first or progress.seconds + 2 * round_seconds >= limit):
            round_.time_used = lambda: clock.seconds() / limit
        loss = Loss(*group.sum(*learner.train(round_)))
        if not math.isfinite(loss.total):
            raise _diverged(workspace)

        stop, seconds = start + math.ceil(round_.done * tokens), clock.seconds()
        round_seconds = seconds - progress.seconds
        reached = {
            "tokens": stop,
            "epochs": stop / course.epoch_tokens,
            "fraction": min(1, max(stop / total, seconds / limit)),
            "seconds": seconds,
        }
        progress = meter.add(progress.model_copy(update=reached), *loss)
        if progress.fraction == 1:
            break
        if clock.checkpoint_due(seconds):
            state = _finite_state(learner, workspace)
            if group.rank == 0:
                workspace.write_checkpoint(state, progress)
        if group.rank == 0 and clock.report_due(seconds):
            workspace.write_progress(progress)
    return _finite_state(learner, workspace), progress


class _Clock:
    """Seconds of training, counted across resumes."""

    def __init__(self, seconds: float, checkpoint_minutes: float, group: Group) -> None:
        self._group = group
        self._origin = time.perf_counter() - seconds
        self._checkpoint_seconds = 60 * checkpoint_minutes
        self._checkpointed, self._reported = seconds, -math.inf

    def seconds(self) -> float:
        """By the first worker's clock, so that all take the same decisions. All must ask."""
        own = time.perf_counter() - self._origin
        return self._group.sum(own if self._group.rank == 0 else 0)[0]

    def checkpoint_due(self, now: float) -> bool:
        due = now - self._checkpointed >= self._checkpoint_seconds
        self._checkpointed = now if due else self._checkpointed
        return due

    def report_due(self, now: float) -> bool:
        due = now - self._reported >= _REPORT_SECONDS
        self._reported = now if due else self._reported
        return due


def _resume(learner: Learner, workspace: Workspace) -> Progress:
    checkpoint = workspace.read_checkpoint()
    if checkpoint is None:
        return Progress()
    state, progress = checkpoint
    learner.restore(state)
    return progress.model_copy(update={"resumed_at": progress.tokens})


def _finite_state(learner: Learner, workspace: Workspace) -> Tensors:
    state = learner.state()
    if not all(np.isfinite([a.min(initial=0), a.max(initial=0)]).all() for a in state.values()):
        raise _diverged(workspace)
    return state


def _diverged(workspace: Workspace) -> DivergedError:
    kept = (
        f" Its last good checkpoint is in {workspace.folder}." if workspace.has_checkpoint else ""
    )
    return DivergedError(
        f"training stopped because its numbers are no longer finite; lower --learning-rate.{kept}"
    )
