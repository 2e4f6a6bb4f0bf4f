"""What every reader gives: documents, and the rows that are none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Reject(NamedTuple):
    line: int
    reason: str
    id: str | None = None
    extra: Mapping[str, Any] | None = None


@dataclass
class Documents:
    """Consecutive documents of one file, column by column."""

    texts: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Counted from 1. In a byte range they start again at the range's first line."""
    ids: list[str | None] | None = None
    """`None` if the file has no ids; an entry is `None` if its row lacks one."""
    extra: dict[str, list[Any]] = field(default_factory=dict)
    rejects: list[Reject] = field(default_factory=list)
    has_id_column: bool = False
    """Whether every row must have an id. If not, a row without one is named by its text."""
    range_lines: int = 0
    """The lines of a byte range that this batch used up, empty ones included."""
