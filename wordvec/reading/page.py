"""What is taken from a file that is one document."""

from typing import NamedTuple


class Page(NamedTuple):
    text: str
    title: str = ""


class UnusableError(Exception):
    """The file is rejected, for the reason that this gives, and the job goes on."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line
