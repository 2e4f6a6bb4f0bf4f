"""The settings of `search` and `similar`."""

from pydantic import Field

from wordvec.settings import Settings


class TopSettings(Settings):
    top: int = Field(10, ge=1)
    """How many results to give."""


class SearchSettings(TopSettings):
    hybrid: bool = True
    """Fuse the cosines with BM25."""
