"""Making text safe to show: it steers no terminal, and its addresses hold no secret."""

import re
import sys
from contextvars import ContextVar

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ADDRESS = re.compile(r"\b(?!(?:sqlite|file)://)([a-zA-Z][a-zA-Z0-9+]{0,30}://)(\S*)")


def printable(line: str) -> str:
    """With control characters spelt out as JSON spells them, so that JSON stays JSON."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", line)


is_quiet = ContextVar("is_quiet", default=False)
"""A call from Python sets it to show no progress."""


def say(text: str) -> None:
    """On standard error, where all progress goes."""
    if not is_quiet.get():
        print(printable(text), file=sys.stderr, flush=True)


def without_credentials(text: str) -> str:
    """Each address without its user, its password and its query, where tokens travel."""
    return _ADDRESS.sub(lambda address: address[1] + _host_and_path(address[2]), text)


def _host_and_path(address: str) -> str:
    user, _, rest = address.rpartition("@")
    if re.search("[?#]", user):  # a query with an @, or a password with a ?: either is secret
        return "..."
    return re.split("[?#]", rest)[0]
