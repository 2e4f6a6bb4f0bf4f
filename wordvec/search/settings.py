"""The settings of `search` and `similar`."""

from collections.abc import Iterable

from pydantic import Field, field_validator

from wordvec.errors import UserError
from wordvec.settings import Settings, Strings

LONGEST_QUERY = 100_000
"""In characters."""


class TopSettings(Settings):
    top: int = Field(10, ge=1)
    """How many results to give."""


class SearchSettings(TopSettings):
    hybrid: bool = True
    """Fuse the cosines with BM25."""
    where: Strings = ()
    """`COLUMN=VALUE`: search only the rows with this value in a kept column."""

    @field_validator("where")
    @classmethod
    def _are_conditions(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        where_of(conditions)
        return conditions


def where_of(conditions: Iterable[str]) -> dict[str, list[str]]:
    """Several values of one column are alternatives."""
    where: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not (name and equals):
            raise UserError(f"a condition has the form COLUMN=VALUE, not {condition!r}")
        where.setdefault(name, []).append(value)
    return where
