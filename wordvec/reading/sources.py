"""Input files, and the pieces of them that tasks can read alone."""

import math
from collections.abc import Sequence

from pydantic import Field

from wordvec.errors import ChangedError
from wordvec.reading.settings import Format, Quoting, ReadSettings
from wordvec.reading.streams import is_compressed
from wordvec.storage.files import key_of
from wordvec.storage.manifest import Record
from wordvec.storage.paths import AnyPath, entry

PAGE_FORMATS = frozenset({"html", "pdf", "docx"})
"""A file of these formats is always one document."""
PIECE_BYTES = 16 << 20
_MOST_STRIPES = 4  # each reader of a stream decodes all of it, so more would gain little
_FILE_COST = 4096  # opening a file takes as long as reading this many bytes


class Source(Record):
    """One input file, as it was when it was listed."""

    path: AnyPath
    name: str
    """Its path below the folder that the user named: the id of a document that is a whole file."""
    format: Format
    size: int
    stamp: str
    quoting: Quoting | None = Field(None, exclude_if=lambda quoting: quoting is None)
    """Only CSV and TSV files have it, so that it does not rename the work on others."""

    def require_unchanged(self) -> None:
        now = entry(self.path)
        if (now.size, now.stamp) != (self.size, self.stamp):
            raise ChangedError(
                f"{self.path} changed while it was read. Run again when nothing writes to it."
            )


class Piece(Record):
    """Share `index` of `count` of a file: a byte range if it can seek, else every n-th batch."""

    source: Source
    index: int = 0
    count: int = 1


def is_one_document(source: Source, settings: ReadSettings) -> bool:
    if source.format == "text":
        return settings.document != "line"
    return source.format in PAGE_FORMATS


def can_seek(source: Source, settings: ReadSettings) -> bool:
    """Whether a record starts after every newline byte of the file."""
    by_line = source.format in {"text", "json", "jsonl"} and settings.encoding == "utf-8"
    return by_line and not is_compressed(source.path)


def plan_tasks(
    files: Sequence[Source], settings: ReadSettings, piece_bytes: int = PIECE_BYTES
) -> list[tuple[Piece, ...]]:
    """Split large files and pack small ones. The plan does not depend on the cluster's size.

    Lots drawn by the files' names decide where packs end, so a new file changes only its own pack.
    """
    tasks: list[tuple[Piece, ...]] = []
    pack: list[Piece] = []
    packed_bytes = 0
    for source in files:
        count = math.ceil(source.size / piece_bytes)
        if is_one_document(source, settings):
            count = 1
        elif source.format != "parquet" and not can_seek(source, settings):
            count = min(count, _MOST_STRIPES)
        if count > 1 or source.size > piece_bytes // 4:
            tasks += [(Piece(source=source, index=i, count=count),) for i in range(count)]
            continue
        pack.append(Piece(source=source))
        packed_bytes += max(source.size, _FILE_COST)
        lot = int(key_of(source.name), 16) / 2**64
        if lot < 2 * max(source.size, _FILE_COST) / piece_bytes or packed_bytes >= piece_bytes:
            tasks.append(tuple(pack))
            pack, packed_bytes = [], 0
    return [*tasks, tuple(pack)] if pack else tasks
