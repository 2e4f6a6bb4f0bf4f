"""A document that a search found."""

from collections.abc import Iterable
from typing import Any, NamedTuple

TITLE = "title"


class Hit(NamedTuple):
    id: str
    score: float
    snippet: str
    """The best passage as plain text on one line. It is empty if the text was not kept."""
    marks: list[tuple[int, int]]
    """`snippet[start:end]` is a word of the query, for each of these pairs."""
    columns: dict[str, Any]
    """Of the document's best row: the kept columns, and its place if it is only a part."""

    @property
    def title(self) -> str | None:
        """The kept column of that name."""
        titles = (value for name, value in self.columns.items() if name.lower() == TITLE)
        return next((str(title) for title in titles if title is not None), None)

    def marked(self, before: str = "*", after: str = "*") -> str:
        """The snippet with these strings around each matched word. Nothing is escaped."""
        text = self.snippet
        for start, end in reversed(self.marks):
            text = f"{text[:start]}{before}{text[start:end]}{after}{text[end:]}"
        return text

    def as_json(self) -> dict[str, Any]:
        passage = {"snippet": self.snippet, "marks": self.marks} if self.snippet else {}
        return {"id": self.id} | passage | self.columns | {"score": self.score}


class Hits(list[Hit]):
    """The best first."""

    def __init__(
        self, hits: Iterable[Hit], searched: str = "", text_column: str | None = None
    ) -> None:
        super().__init__(hits)
        self.searched = searched
        """The query, with its typos mended."""
        self.text_column = text_column
        """The kept column that the snippets are from."""
