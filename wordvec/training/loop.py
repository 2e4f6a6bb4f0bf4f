"""The training loop of every model: rounds, the schedule, checkpoints and resuming."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from wordvec.corpus.windows import Windows
from wordvec.errors import UserError
from wordvec.storage.progress import Progress
from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.meter import Meter
from wordvec.training.order import Intake, Stream
from wordvec.training.settings import TrainSettings
from wordvec.training.workspace import Workspace

_FEWEST_ROUNDS = 40
_REPORT_SECONDS = 0.5


class Loss(NamedTuple):
    total: float
    predictions: float


@dataclass(frozen=True)
class Round:
    """What all workers train on between two looks at the clock."""

    windows: Windows
    """This worker's share, which may be empty."""
    tokens: int
    """The size of a share, the same on every worker."""
    start: float
    end: float
    """The part of the schedule that the round covers, between 0 and 1."""
    rng: np.random.Generator
    """Seeded by the share's position, so a resumed run draws what an unbroken one does."""

    def steps(self, step_tokens: int) -> int:
        """The same on every worker, however uneven the shares turn out."""
        return max(1, round(self.tokens / step_tokens))

    def fraction(self, within: float) -> float:
        return self.start + (self.end - self.start) * within


class Learner(Protocol):
    """A model in training. Every worker makes the same calls in the same order."""

    intake: Intake
    step_tokens: int
    round_tokens: int
    """The smallest and the largest share of a round that suit it."""

    def train(self, round_: Round) -> Loss: ...

    def state(self) -> Tensors:
        """All that resuming needs, the same on every worker."""

    def restore(self, state: Tensors) -> None: ...


def train(
    learner: Learner, workspace: Workspace, settings: TrainSettings, group: Group
) -> tuple[Tensors, Progress]:
    """Train to the schedule's end, from the checkpoint if there is one. Returns the last state."""
    assert settings.epochs is not None
    stream = Stream(workspace.corpus, learner.intake, settings.seed)
    total = settings.epochs * stream.epoch_tokens
    budget = 60 * (settings.max_minutes or math.inf)
    progress = _resume(learner, workspace)
    largest = min(
        learner.round_tokens, max(learner.step_tokens, total // (_FEWEST_ROUNDS * group.size))
    )
    rounds = math.ceil(total / (largest * group.size))  # equal ones: a tiny last one would be noise
    starts = range(progress.tokens, total, math.ceil(total / rounds))

    def share(start: int, rank: int) -> tuple[int, int]:
        tokens = min(starts.step, total - start)
        return start + tokens * rank // group.size, start + tokens * (rank + 1) // group.size

    meter, clock = Meter(progress), _Clock(progress.seconds, settings.checkpoint_minutes)
    round_seconds = 0.0
    shares = stream.read(share(start, group.rank) for start in starts)
    for start, windows in zip(starts, shares, strict=True):
        stop = min(total, start + starts.step)
        end = min(1, max(stop / total, (progress.seconds + round_seconds) / budget))
        rng = np.random.default_rng([settings.seed, start, group.rank])
        loss = learner.train(
            Round(windows, (stop - start) // group.size, progress.fraction, end, rng)
        )

        # Only the first worker's clock counts, so that all take the same decisions.
        sums = group.sum(*loss, clock.seconds() if group.rank == 0 else 0)
        if not math.isfinite(sums[0]):
            raise _diverged(workspace)
        round_seconds = sums[2] - progress.seconds
        reached = {
            "tokens": stop,
            "epochs": stop / stream.epoch_tokens,
            "fraction": min(1, max(stop / total, sums[2] / budget)),
            "seconds": sums[2],
        }
        progress = meter.add(progress.model_copy(update=reached), sums[0], sums[1])
        if progress.fraction == 1:
            break
        if clock.checkpoint_due(progress.seconds):
            state = _finite_state(learner, workspace)
            if group.rank == 0:
                workspace.write_checkpoint(state, progress)
        if group.rank == 0 and clock.report_due(progress.seconds):
            workspace.write_progress(progress)
    return _finite_state(learner, workspace), progress


class _Clock:
    """Seconds of training, counted across resumes."""

    def __init__(self, seconds: float, checkpoint_minutes: float) -> None:
        self._origin = time.perf_counter() - seconds
        self._checkpoint_seconds = 60 * checkpoint_minutes
        self._checkpointed, self._reported = seconds, -math.inf

    def seconds(self) -> float:
        return time.perf_counter() - self._origin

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


def _diverged(workspace: Workspace) -> UserError:
    kept = (
        f" Its last good checkpoint is in {workspace.folder}." if workspace.has_checkpoint else ""
    )
    return UserError(
        f"training stopped because its numbers are no longer finite; lower --learning-rate.{kept}"
    )
