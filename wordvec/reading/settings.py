"""How files are read."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from wordvec.settings import Settings, Strings

Format = Literal["text", "json", "jsonl", "csv", "tsv", "parquet"]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'") from None


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class ReadSettings(Settings):
    text_column: Strings = Field(("text",), min_length=1)
    """The column that holds a document's text. Several are joined as paragraphs."""
    id_column: str | None = None
    """The column that holds a document's id. Default: `id` if present, else a hash of the text."""
    document: Literal["line", "file"] = "line"
    """What one document is in a plain text file."""
    format: Format | None = None
    """The format of every input file. Default: by each file's name."""
    encoding: Encoding = "utf-8"
    """The encoding of the input files, such as `gb18030`, `utf-16` or `cp1252`."""
    max_rejected: float = Field(0.2, ge=0, le=1, exclude=True)
    """The job fails if it rejects more than this share of the rows, and more than 20."""
