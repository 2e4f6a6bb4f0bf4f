"""The settings of `train cbow`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from wordvec.training.settings import ModelSettings

MAX_CONTEXT_SIZE = 48


class CbowSettings(ModelSettings):
    dim: int = Field(100, ge=1, le=4096)
    """The length of a vector."""
    window: int = Field(5, ge=1, le=MAX_CONTEXT_SIZE)
    """How many words on each side are context."""
    architecture: Literal["cbow", "skipgram"] = "cbow"
    """`cbow` predicts a word from its context's mean; `skipgram` the context from the word."""
    objective: Literal["negative", "softmax"] = "negative"
    """Negative sampling, or the textbook softmax over all words with Adam, which is far slower."""
    negatives: int = Field(5, ge=1, le=100)
    """The weight of the noise words against each true word."""
    sample: float = Field(1e-3, ge=0, lt=1)
    """Words more frequent than this share are thinned out; 0 keeps all."""
    subwords: bool = False
    """Also learn character n-grams, so that unseen words get vectors."""
    phrases: bool = Field(False, exclude_if=lambda phrases: not phrases)
    """Also learn vectors for frequent pairs of words, such as `new_york`."""
    phrase_threshold: float = Field(0.5, gt=0, le=1, exclude_if=lambda value: value == 0.5)
    """How firmly two words must belong together, from 0 (by chance) to 1 (never apart)."""

    @model_validator(mode="after")
    def _softmax_is_plain(self) -> Self:
        if self.objective == "softmax" and (self.subwords or self.architecture != "cbow"):
            raise ValueError("--objective softmax works without skipgram and subwords only")
        return self
