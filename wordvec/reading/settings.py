"""How files are read."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from wordvec.settings import Settings, Strings

Format = Literal["text", "json", "jsonl", "csv", "tsv", "parquet", "html", "pdf", "docx", "wiki"]
Quoting = Literal["auto", "standard", "none"]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'") from None


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class ReadSettings(Settings):
    text_column: Strings = Field(("text",), min_length=1)
    """The column that holds a document's text. Several are joined; `a.b` is `b` inside `a`."""
    id_column: str | None = None
    """The column that holds a document's id. Default: `id`, else `_id`, else a hash of the text."""
    document: Literal["line", "file", "page"] = "line"
    """What one document is in a text file. `page` is `file`, and leaves out tables and copies."""
    markup: Literal["keep", "remove"] = "keep"
    """`remove` takes HTML out of text columns and lines, and markup out of .md and .rst files."""
    format: Format | None = None
    """The format of every input file. Default: by each file's name."""
    encoding: Encoding = "utf-8"
    """The encoding of the input files, such as `gb18030`, `utf-16` or `cp1252`."""
    quoting: Quoting = "auto"
    """Whether quotes enclose fields in CSV and TSV files. `auto` stops where that is unclear."""
    max_rejected: float = Field(0.2, ge=0, le=1)
    """The job fails if it rejects more than this share of the rows, and more than 20."""

    def defining(self) -> dict[str, Any]:
        """The settings that name work. `quoting` goes with the files that it applies to."""
        left_out = {"quoting", "max_rejected"}
        if self.markup == "keep":  # so that the work of releases without it keeps its name
            left_out.add("markup")
        return self.model_dump(mode="json", exclude=left_out)
