"""What a command gives back, and how results look as lines of text.

A command is a function that declares its arguments and returns its action. Actions import what
they need when they run, which keeps `--help` quick.
"""

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from wordvec.cbow.vectors import Neighbour
    from wordvec.search.hits import Hit

MODEL_HELP = "A model folder, models:/NAME@ALIAS, or a vectors folder."


class Result(NamedTuple):
    summary: dict[str, Any]
    lines: Sequence[str] = ()
    exit_code: int = 0


Action = Callable[[Namespace], Result]


def hit_lines(hits: Iterable["Hit"], width: int = 110) -> list[str]:
    lines = []
    for hit in hits:
        span = " [{start}:{end}]".format(**hit.columns) if "start" in hit.columns else ""
        head = f"{hit.score:6.3f}  {hit.id}{span}"
        lines.append(f"{head}  {hit.excerpt[: max(40, width - len(head))]}".rstrip())
    return lines


def neighbour_lines(neighbours: Iterable["Neighbour"]) -> list[str]:
    return [f"{similarity:6.3f}  {word}" for word, similarity in neighbours]
