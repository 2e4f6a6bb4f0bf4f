"""The settings of `embed`, and those that `prepare` shares with it."""

from typing import Literal

from pydantic import Field, field_validator

from wordvec.models.settings import Unit
from wordvec.settings import Settings, Strings
from wordvec.text.settings import TokenizerSettings
from wordvec.training.settings import Placement

OWN_COLUMNS = ("id", "part", "start", "end", "embedding")


class MarkSettings(Settings):
    """The columns that say which rows of the input are current documents."""

    version_column: str | None = None
    """Of rows with one id, the one with the highest value here is the document."""
    deleted_column: str | None = None
    """A row with a true value here removes its document."""

    @property
    def mark_columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.version_column, self.deleted_column))))


class PrepareSettings(MarkSettings, TokenizerSettings):
    pass


class EmbedSettings(MarkSettings, Placement):
    unit: Unit = "document"
    """What gets a vector."""
    chunk_tokens: int = Field(200, ge=1)
    """The most tokens in a chunk. Chunks end with a sentence wherever one fits."""
    headings: bool = False
    """Chunks also end at headings, and each is embedded with its title and its heading."""
    keep: Strings = ()
    """An input column to store beside the vectors."""
    dtype: Literal["float32", "float16"] = "float32"
    """The type of the stored numbers."""
    layer: int | None = Field(None, ge=0)
    """Use this ELMo layer alone; 0 is the token encoder. Default: the model's mix."""
    allow_mass_delete: bool = False
    """Go on even if more than a fifth of the collection's documents would be deleted."""

    @field_validator("keep")
    @classmethod
    def _not_our_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) & set(OWN_COLUMNS):
            raise ValueError(f"'{name}' is a column that the vectors have themselves")
        return tuple(dict.fromkeys(names))

    @property
    def extra_columns(self) -> list[str]:
        """What is read besides the text and the id."""
        return list(dict.fromkeys([*self.keep, *self.mark_columns]))
