"""The three kinds of failure. None of them deletes finished work.

- A mistake is a `UserError`. To try again would not help, so the command exits 2 with its cause.
- A passing fault, such as a lost connection, is `retried`. If it lasts, it is an `OutageError`.
- Damage to what wordvec stored is a `DamagedError`, which names the file.

Any other exception is a fault in wordvec, and is shown with its traceback.
"""

import errno
import random
import time
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 120.0
"""How long a passing fault is waited out."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 10.0
_PASSING_NUMBERS = {errno.ESTALE, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ENETDOWN}


class UserError(ValueError):
    """A mistake in what the user asked for. The message names the cause and the remedy."""


class TooSmallError(UserError):
    """The corpus holds too little text for a stage. A workflow skips that stage and says so."""


class DivergedError(UserError):
    """A training's numbers grew out of bounds, as they do if the learning rate is too high."""


class ChangedError(UserError):
    """An input file was written while it was read. A job then lists its input again."""


class DamagedError(UserError):
    """A file that wordvec stored is missing, or no longer holds what was written."""


class OutageError(Exception):
    """A passing fault that did not pass. The same command may succeed later.

    It is no `OSError`, so that nothing takes it for a missing file or waits for it a second time.
    """


FORESEEN = (UserError, OutageError, OSError)
"""The failures that are shown as one message. An `OSError` is a full disk or the like."""


def is_passing(error: BaseException) -> bool:
    """Whether the same operation may well succeed in a moment."""
    if isinstance(error, BrokenPipeError):  # the reader of our output has left
        return False
    if isinstance(error, ConnectionError | TimeoutError):
        return True
    return isinstance(error, OSError) and error.errno in _PASSING_NUMBERS


class Patience:
    """For one operation: pauses that grow, until a passing fault has lasted too long."""

    def __init__(self, what: str) -> None:
        self._what, self._pause = what, _FIRST_PAUSE
        self._first_fault: float | None = None

    @property
    def seconds_waited(self) -> float:
        return 0 if self._first_fault is None else time.monotonic() - self._first_fault

    def pause_after(self, error: Exception) -> float:
        """The seconds to wait before the next try."""
        if self._first_fault is None:
            self._first_fault = time.monotonic()
        if self.seconds_waited >= PATIENCE_SECONDS:
            raise OutageError(
                f"{self._what} kept failing: {str(error) or repr(error)}. Finished work is kept; "
                "run the command again to resume."
            ) from None
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return self._pause * random.uniform(0.5, 1)  # workers that failed together return apart


def retried(operation: Callable[[], T], what: str) -> T:
    """Repeat an operation for as long as it meets passing faults."""
    patience = Patience(what)
    while True:
        try:
            return operation()
        except OSError as error:
            if not is_passing(error):
                raise
            time.sleep(patience.pause_after(error))


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or else all of them."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
