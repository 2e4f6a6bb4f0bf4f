"""The settings of `tune`."""

from pydantic import Field

from wordvec.training.settings import TrainSettings


class TuneSettings(TrainSettings):
    batch_documents: int = Field(256, ge=2)
    """The documents that each span must tell apart in a step."""
    temperature: float = Field(0.2, gt=0)
    """Cosines are divided by this; a lower one separates documents more sharply."""
