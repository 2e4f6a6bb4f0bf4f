"""The settings of `tune`."""

from pydantic import Field

from wordvec.training.settings import TrainSettings


class TuneSettings(TrainSettings):
    dim: int = Field(512, ge=8, le=4096)
    """The length of the vectors for texts. Longer ones tell more rare terms apart."""
    pairs: str | None = None
    """A table with the columns `query` and `text`: queries and documents that answer them."""
    teacher: str | None = None
    """A sentence-transformers model to learn from, by name or folder. Needs `wordvec[teacher]`."""
    chunk_tokens: int | None = Field(None, ge=1)
    """Learn to find chunks of at most this many tokens. Default: in a workflow, as in `embed`."""
    batch_documents: int = Field(1024, ge=2)
    """The documents that each query must tell apart in a step."""
    temperature: float = Field(0.07, gt=0)
    """Cosines are divided by this; a lower one separates documents more sharply."""
