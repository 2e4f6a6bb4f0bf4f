"""The settings of `import`, and the choices that loaded models offer."""

from typing import Literal

from wordvec.reading.settings import Encoding
from wordvec.text.settings import TokenizerSettings

Unit = Literal["document", "chunk", "sentence", "token"]
ExportFormat = Literal["word2vec", "word2vec-binary", "glove", "elmo-hdf5", "projector"]
InitialState = Literal["warmed", "zeros"]


class ImportSettings(TokenizerSettings):
    encoding: Encoding = "utf-8"
    """The encoding of the words."""
    initial_state: InitialState = "warmed"
    """What ELMo's LSTMs start each sentence from: the state after some ordinary text, or zeros."""
