"""The settings of `evaluate`."""

from typing import Self

from pydantic import Field, model_validator

from wordvec.reading.settings import Encoding
from wordvec.settings import Settings, Strings
from wordvec.training.settings import Device


class GateSettings(Settings):
    retrieval: str | None = None
    """A folder in the BEIR layout to judge models on, besides the spans that training withholds."""
    min_gain: float = Field(0.01, ge=0)
    """The relative gain in nDCG@10 that a candidate needs to become the champion."""
    max_loss: float = Field(0.05, ge=0)
    """If a candidate loses more than this, and not by chance, it is clearly worse."""


class EvaluateSettings(Settings):
    analogy: Strings = ()
    """A file of `a b c d` lines: a is to b as c is to d."""
    analogy_words: int = Field(30_000, ge=4)
    """Analogies are asked and answered among this many of the commonest words."""
    similarity: Strings = ()
    """A file of lines with two words and a score."""
    retrieval: Strings = ()
    """A folder in the BEIR layout."""
    tagging: Strings = Field((), json_schema_extra={"metavar": ["TRAIN", "TEST"]})
    """Two files with a token and its tag on each line, and an empty line after each sentence."""
    senses: Strings = ()
    """JSON Lines with `tokens`, `target`, `lemma`, `sense` and `split`."""
    wic: Strings = ()
    """JSON Lines of word-in-context pairs."""
    corpus: str | None = None
    """A corpus to measure on: ELMo's held-out perplexity, and the share of words that are known."""
    encoding: Encoding = "utf-8"
    """The encoding of these files."""
    device: Device = "auto"
    """Where ELMo runs."""

    @model_validator(mode="after")
    def _tagging_is_a_pair(self) -> Self:
        if len(self.tagging) not in {0, 2}:
            raise ValueError("tagging takes two files: one to train the probe on, one to test it")
        return self
