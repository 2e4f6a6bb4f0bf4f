"""What is taken from a file that is one document."""

from typing import NamedTuple


class Page(NamedTuple):
    text: str
    """One empty line parts its paragraphs, and two stand before a heading."""
    title: str = ""

    def titled(self, title: str) -> "Page":
        """With this title, if there is one, which then also begins the text."""
        first = self.text.partition("\n")[0]
        is_there = title in first or (first == self.title and first in title)
        text = self.text if is_there or not self.text else f"{title}\n\n{self.text}"
        return Page(text, title or self.title)


class UnusableError(Exception):
    """The file is rejected, for the reason that this gives, and the job goes on."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line
