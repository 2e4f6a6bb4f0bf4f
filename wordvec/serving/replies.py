"""What the service answers with. These classes also make its OpenAPI description."""

import re
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from wordvec.search.hits import Hit

_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, ser_json_bytes="base64")


class FoundDocument(Reply):
    id: str
    score: float
    title: str | None
    link: str | None
    """Its id or its kept column `url`, if that is a web address; else from `--link-prefix`."""
    snippet: str
    """The best passage, as plain text."""
    marks: list[tuple[int, int]]
    """The start and the end of each matched word in the snippet, in code points."""
    columns: dict[str, Any]

    @classmethod
    def of(cls, hit: Hit, link_prefix: str | None, without: str | None) -> "FoundDocument":
        """`without` names a column to leave out."""
        columns = {name: value for name, value in hit.columns.items() if name != without}
        link = _link(hit, link_prefix)
        return cls(**hit._asdict() | {"title": hit.title, "link": link, "columns": columns})


def _link(hit: Hit, prefix: str | None) -> str | None:
    urls = (value for name, value in hit.columns.items() if name.lower() == "url")
    for address in (*urls, hit.id):
        if isinstance(address, str) and _WEB_ADDRESS.match(address):
            return address
    return prefix and prefix.rstrip("/") + "/" + quote(hit.id.lstrip("/"))


class SearchReply(Reply):
    hits: list[FoundDocument]
    searched: str
    """The query, with its typos mended."""
    generation: int


class About(Reply):
    generation: int
    documents: int
    model: str
    """The id of the model that made the rows."""
    dim: int
    unit: str
    text_column: str | None
    """The kept column that snippets are from."""
    filters: dict[str, list[str]]
    """The kept columns that have few values, each with those values."""


class Health(Reply):
    status: str = "ok"
    generation: int
    current: bool
    """False while the folder cannot be read. The loaded generation still answers."""


class Fault(Reply):
    message: str


class Refusal(Reply):
    error: Fault
