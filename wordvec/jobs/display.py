"""Progress on standard error: a bar on a terminal or in a notebook, and plain lines in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wordvec.shown import is_quiet, say
from wordvec.storage.progress import Progress

SHOW_BARS = "WORDVEC_SHOW_BARS"
"""Set for a process whose output another one passes on to a terminal or a notebook."""

_LINE_SECONDS = 15
_BAR_DELAY = 0.3  # seconds; quicker work shows none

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


def shows_bars() -> bool:
    in_a_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return sys.stderr.isatty() or in_a_notebook or SHOW_BARS in os.environ


@contextmanager
def showing(label: str) -> Iterator[ShowProgress]:
    if is_quiet.get():
        yield lambda share, detail: None
        return
    with (_bar if shows_bars() else _lines)(label) as show:
        yield show


@contextmanager
def saying_if_compiling() -> Iterator[None]:
    """Numba compiles only what its cache on disk lacks."""
    from numba.core import event

    class Notice(event.Listener):
        was_said = False

        def on_start(self, _: object) -> None:
            if not self.was_said:
                say("compiling for this processor; that is done once, and takes some seconds")
            self.was_said = True

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def _bar(label: str) -> Iterator[ShowProgress]:
    """Plain text, which a notebook shows without any widget."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}% |{bar:30}|{postfix}"
    with tqdm(desc=label, total=1, bar_format=layout, leave=False, delay=_BAR_DELAY) as bar:

        def show(share: float, detail: str) -> None:
            bar.set_postfix_str(detail, refresh=False)
            bar.update(share - bar.n)

        yield show


@contextmanager
def _lines(label: str) -> Iterator[ShowProgress]:
    last = time.monotonic()

    def show(share: float, detail: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LINE_SECONDS:
            last = time.monotonic()
            say(f"{label}: {share:.0%}, {detail}")

    yield show
