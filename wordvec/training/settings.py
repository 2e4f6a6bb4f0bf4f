"""The settings that every kind of training has."""

from typing import Any, Literal

from pydantic import Field

from wordvec.settings import Settings

Device = Literal["auto", "cpu", "cuda"]


class Placement(Settings):
    """Where work runs. Changing these settings never makes finished work stale."""

    device: Device = "auto"
    """`auto` uses GPUs if they pass a short trial; `cuda` never falls back to the CPU."""
    workers: int | None = Field(None, ge=1)
    """Worker processes; on `cuda` each has its own GPU. Default: up to one per GPU or node."""
    threads: int | None = Field(None, ge=1, le=1024)
    """CPU threads per worker. Default: the cores, divided among the workers."""

    def defining(self) -> dict[str, Any]:
        """The settings that decide the result."""
        return self.model_dump(mode="json", exclude={*Placement.model_fields, "checkpoint_minutes"})


class TrainSettings(Placement):
    epochs: int | None = Field(None, ge=1)
    """Passes over the corpus. Default: more for a smaller corpus."""
    max_minutes: float | None = Field(None, gt=0)
    """A time budget for training; the learning rate's schedule is fitted to it."""
    learning_rate: float | None = Field(None, gt=0)
    """The highest learning rate. Default: the one that suits the model."""
    min_count: int | None = Field(None, ge=1)
    """Words that occur less often get no row of their own. Default: 1 to 5, by corpus size."""
    max_vocab: int = Field(1_000_000, ge=2)
    """At most this many of the commonest words get a row."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Decides the first weights, the order of the text and every sample."""
    checkpoint_minutes: float = Field(5, ge=0)
    """The time between checkpoints."""


class ModelSettings(TrainSettings):
    """Those of a training that makes a model from a corpus alone, which `tune` does not."""

    init_from: str | None = None
    """Continue this model on the corpus; its vocabulary grows."""
