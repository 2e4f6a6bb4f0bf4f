"""Progress on standard error: a bar on a terminal, and now and then a plain line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wordvec.shown import say
from wordvec.storage.progress import Progress

_LINE_SECONDS = 15

ShowProgress = Callable[[float, str], None]
"""Takes the share that is done, and a few words on it."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def describe(progress: Progress) -> str:
    loss = "" if progress.loss is None else f"loss {progress.loss:.3f}, "
    left = f", {duration(progress.seconds_left)} left" if progress.seconds_left else ""
    return f"{loss}{progress.tokens_per_second:,.0f} tokens/s{left}"


@contextmanager
def showing(label: str) -> Iterator[ShowProgress]:
    with (_bar if sys.stderr.isatty() else _lines)(label) as show:
        yield show


@contextmanager
def _bar(label: str) -> Iterator[ShowProgress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda share, detail: bar.update(task, total=1, completed=share, description=detail)


@contextmanager
def _lines(label: str) -> Iterator[ShowProgress]:
    last = time.monotonic()

    def show(share: float, detail: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LINE_SECONDS:
            last = time.monotonic()
            say(f"{label}: {share:.0%}, {detail}")

    yield show
