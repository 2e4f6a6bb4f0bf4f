"""The settings of `import` and `export`, and the choices that loaded models offer."""

from typing import Literal

from pydantic import Field

from wordvec.reading.settings import Encoding
from wordvec.settings import Settings
from wordvec.text.settings import TokenizerSettings

Unit = Literal["document", "chunk", "sentence", "token"]
ExportFormat = Literal["word2vec", "word2vec-binary", "glove", "elmo-hdf5", "projector"]
InitialState = Literal["warmed", "zeros"]


class ExportSettings(Settings):
    min_count: int | None = Field(None, ge=1)
    """Leave out rarer words. Default: 5, unless fewer than 2,000 words would remain."""


class ImportSettings(TokenizerSettings):
    encoding: Encoding = "utf-8"
    """The encoding of the words."""
    initial_state: InitialState = "warmed"
    """What ELMo's LSTMs start each sentence from: the state after some ordinary text, or zeros."""
