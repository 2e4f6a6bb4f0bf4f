"""The settings of `train elmo`, and the shapes of the network."""

from typing import Literal

from pydantic import Field

from wordvec.storage.manifest import Record
from wordvec.training.settings import ModelSettings

Size = Literal["tiny", "small", "medium", "original"]
TokenEncoderKind = Literal["characters", "words"]


class ElmoSettings(ModelSettings):
    size: Size = "tiny"
    """`tiny` trains usefully on a CPU; the others are the published sizes."""
    layers: int = Field(2, ge=1, le=32)
    """LSTM layers in each direction."""
    token_encoder: TokenEncoderKind = "characters"
    """`characters` reads any word's spelling; `words` is a lookup table."""
    word_vectors: str | None = None
    """A CBOW model that the `words` encoder starts from."""
    batch_tokens: int | None = Field(None, ge=16)
    """Tokens in each worker's step. Default: by size, corpus, workers and device."""
    negatives: int | None = Field(None, ge=1)
    """Words drawn for each step's sampled softmax. Default: by size."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """Between the layers, in training. Default: 0.1, and 0 for `tiny`."""


class Architecture(Record):
    size: Size | None = None
    """`None` for an imported model."""
    cells: int
    projection: int
    layers: int = 2
    skip_connections: bool = True
    cell_clip: float | None = 3.0
    projection_clip: float | None = 3.0

    token_encoder: TokenEncoderKind = "characters"
    filters: tuple[tuple[int, int], ...]
    """Each convolution's width and number of filters."""
    highways: int = 1
    activation: Literal["relu", "tanh"] = "relu"
    character_dim: int = 16
    word_characters: int = 50

    words: int = 0
    word_dim: int = 0
    """The shape of the `words` encoder's table."""


class Preset(Record):
    architecture: Architecture
    learning_rate: float
    batch_tokens: int
    negatives: int
    dropout: float = 0.1


def _published(
    size: Size, cells: int, highways: int, learning_rate: float, batch_tokens: int
) -> Preset:
    filters = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))
    architecture = Architecture(
        size=size, cells=cells, projection=cells // 8, filters=filters, highways=highways
    )
    return Preset(
        architecture=architecture,
        learning_rate=learning_rate,
        batch_tokens=batch_tokens,
        negatives=8192,
    )


def preset(size: Size) -> Preset:
    if size == "tiny":
        filters = ((1, 16), (2, 32), (3, 64), (4, 64), (5, 80))
        architecture = Architecture(size=size, cells=256, projection=64, filters=filters)
        return Preset(
            architecture=architecture,
            learning_rate=6e-3,
            batch_tokens=1024,
            negatives=256,
            dropout=0,
        )
    shapes = {
        "small": (1024, 1, 2e-3, 4096),
        "medium": (2048, 1, 1.5e-3, 8192),
        "original": (4096, 2, 1e-3, 16384),
    }
    return _published(size, *shapes[size])
