"""What a command gives back, and how results look as lines of text.

A command is a function that declares its arguments and returns its action. Actions import what
they need when they run, which keeps `--help` quick.
"""

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from wordvec.cbow.vectors import Neighbour
    from wordvec.search.hits import Hits

MODEL_HELP = "A model folder, models:/NAME@ALIAS, or a vectors folder."
_INDENT = " " * 8


class Result(NamedTuple):
    summary: dict[str, Any]
    lines: Sequence[str] = ()
    exit_code: int = 0


Action = Callable[[Namespace], Result]


def hit_lines(hits: "Hits", width: int = 100) -> list[str]:
    """For each hit, a line with its kept columns, and its snippet below."""
    from wordvec.collection.settings import OWN_COLUMNS

    lines, not_shown = [], {*OWN_COLUMNS, hits.text_column}
    for hit in hits:
        span = " [{start}:{end}]".format(**hit.columns) if "start" in hit.columns else ""
        head = f"{hit.score:6.3f}  {hit.id}{span}"
        kept = (v for name, v in hit.columns.items() if name not in not_shown and v is not None)
        values = " ".join(" | ".join(str(value)[:width] for value in kept).split())
        lines.append(f"{head}  {values[: max(40, width - len(head))]}".rstrip())
        lines += wrap(hit.marked(), width, initial_indent=_INDENT, subsequent_indent=_INDENT)
    return lines


def neighbour_lines(neighbours: Iterable["Neighbour"]) -> list[str]:
    return [f"{similarity:6.3f}  {word}" for word, similarity in neighbours]
