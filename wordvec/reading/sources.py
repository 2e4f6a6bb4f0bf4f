"""From a user's INPUT arguments to files, and from files to pieces that tasks can read alone."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from wordvec.errors import UserError
from wordvec.reading.settings import Format, ReadSettings
from wordvec.reading.streams import is_compressed
from wordvec.storage.files import key_of
from wordvec.storage.manifest import Record
from wordvec.storage.output import LEASE
from wordvec.storage.paths import AnyPath, Entry, entry, listing, locate, matching

PIECE_BYTES = 16 << 20
_MOST_STRIPES = 4  # each reader of a stream decodes all of it, so more would gain little
_FILE_COST = 4096  # opening a file takes as long as reading this many bytes

_FORMATS: dict[str, Format] = {
    **dict.fromkeys(["", ".txt", ".text", ".md", ".rst"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
# With the markers that Spark and Dask leave beside their Parquet files.
_HIDDEN_FILE = re.compile(r"\.|~\$|_(SUCCESS|(common_)?metadata|(committed|started)_\d+)$")
_HIDDEN_FOLDER = re.compile(r"\.|__|lost\+found$")
_UNREADABLE = {".zip", ".tar", ".tgz", ".7z", ".pdf", ".doc", ".docx", ".xls", ".xlsx"}


class Source(Record):
    """One input file, as it is now."""

    path: AnyPath
    name: str
    """Its path below the folder that the user named: the id of a document that is a whole file."""
    format: Format
    size: int
    stamp: str


class Piece(Record):
    """Share `index` of `count` of a file: a byte range if it can seek, else every n-th batch."""

    source: Source
    index: int = 0
    count: int = 1


class Sources(Record):
    files: tuple[Source, ...]
    ignored: tuple[AnyPath, ...]
    """Files in the named folders whose names give no format that wordvec reads."""


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def _walk(folder: Path, above: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Visible files, outside wordvec's own result folders and work folders."""
    if (real := os.path.realpath(str(folder))) in above:  # a link back up
        return
    entries = listing(folder)
    if above and any(found.path.name == LEASE for found in entries):
        return
    for found in entries:
        if found.kind != "directory" and not _HIDDEN_FILE.match(found.path.name):
            yield found
        elif found.kind == "directory" and not _HIDDEN_FOLDER.match(found.path.name):
            yield from _walk(found.path, (*above, real))


def _below(path: Path, root: Path) -> str:
    return "/".join(path.parts[len(root.parts) :])


def _expand(pattern: str) -> Iterator[tuple[Entry, Path, bool]]:
    """Each file with the folder that its name starts from, and whether a folder brought it."""
    given = locate(pattern)
    if given.exists():
        root, matches = (given if given.is_dir() else given.parent), [entry(given)]
    else:
        root = next(parent for parent in given.parents if parent.exists())
        matches = matching(root, _below(given, root))
    if not matches:
        raise UserError(f"{pattern}: no such file or folder.")
    for match in matches:
        is_folder = match.kind == "directory"
        for found in _walk(match.path) if is_folder else [match]:
            yield found, root, is_folder


def find_sources(inputs: Sequence[str], settings: ReadSettings) -> Sources:
    files: dict[Path, Source] = {}
    ignored: list[Path] = []
    for (path, kind, size, stamp), root, in_folder in chain.from_iterable(map(_expand, inputs)):
        suffix = _suffix(path)
        format_ = settings.format or _FORMATS.get(suffix)
        if format_ is None and in_folder:
            ignored.append(path)
        elif kind != "file":
            raise UserError(f"{path} is not a regular file: a broken link or a pipe, perhaps.")
        elif suffix in _UNREADABLE:
            raise UserError(f"{path}: wordvec reads text, JSON Lines, CSV, TSV and Parquet files.")
        else:
            name = _below(path, root)
            files[path] = Source(
                path=path, name=name, format=format_ or "text", size=size, stamp=stamp
            )
    ignored.sort(key=str)
    if not files:
        hint = f" For files such as {ignored[0].name}, give --format." if ignored else ""
        raise UserError(f"no input files in {', '.join(inputs)}.{hint}")
    return Sources(
        files=tuple(files[path] for path in sorted(files, key=str)), ignored=tuple(ignored)
    )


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
        if source.format == "text" and settings.document == "file":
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
