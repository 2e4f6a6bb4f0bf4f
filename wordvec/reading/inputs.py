"""From a user's INPUT arguments to the files that they mean now."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from wordvec.errors import ChangedError, UserError, retried
from wordvec.reading.settings import Format, ReadSettings
from wordvec.reading.site import is_site, linked_pages, no_pages, site_assets
from wordvec.reading.sources import Source, is_one_document
from wordvec.reading.streams import plain_name
from wordvec.storage.output import LEASE
from wordvec.storage.paths import Entry, entry, listing, locate, matching

T = TypeVar("T")

_PAUSES_BEFORE_RESTARTS = (0.2, 2, 5)  # seconds, for whoever writes the file to finish

_FORMATS: dict[str, Format] = {
    **dict.fromkeys(["", ".txt", ".text", ".md", ".rst"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    ".pdf": "pdf",
    ".docx": "docx",
}
_WIKI_FILE = re.compile(r"wiki_\d+")
# With the markers that Spark and Dask leave beside their Parquet files.
_HIDDEN_FILE = re.compile(r"\.|~\$|_(SUCCESS|(common_)?metadata|(committed|started)_\d+)$")
_HIDDEN_FOLDER = re.compile(r"\.|__|lost\+found$")
_READABLE = "text, HTML, PDF, Word (.docx), JSON Lines, CSV, TSV and Parquet"
_UNREADABLE = {".zip", ".tar", ".tgz", ".7z", ".doc", ".xls", ".xlsx"}


@dataclass(frozen=True)
class Inputs:
    """A job's input files, as they were when they were listed."""

    patterns: tuple[str, ...]
    reading: ReadSettings
    out: Path | None
    """The job's own output, which it never reads."""
    files: tuple[Source, ...]
    roots: tuple[Path, ...]
    """The folders that the files' names start from, in the order of the patterns."""
    left_out: tuple[Path, ...]
    """Files in the named folders that wordvec does not read; see also `site.py`."""

    @classmethod
    def find(
        cls, patterns: Sequence[str], reading: ReadSettings, out: Path | None = None
    ) -> "Inputs":
        sources: dict[Path, Source] = {}
        roots: dict[Path, None] = {}
        left_out: set[Path] = set()
        listed = retried(
            lambda: list(chain.from_iterable(map(_expand, patterns))), "listing the input"
        )
        named = {found.path for found, _, in_folder in listed if not in_folder}
        irregular: set[Path] = set()
        for found, root, in_folder in listed:
            if in_folder and not reading.format and _suffix(found.path) not in _FORMATS:
                left_out.add(found.path)
            else:
                sources[found.path] = _source(found, root, reading)
                roots[root] = None
                if found.kind != "file":
                    irregular.add(found.path)
        in_folders = [file for path, file in sources.items() if path not in named]
        for path in _no_documents(in_folders, irregular, reading):
            left_out.add(sources.pop(path).path)
        for path in sorted(irregular & sources.keys(), key=str):
            raise UserError(f"{path} is not a regular file: a broken link or a pipe, perhaps.")
        others = sorted(left_out - sources.keys(), key=str)
        if not sources:
            raise UserError(f"no input files in {', '.join(patterns)}.{_hint(others, reading)}")
        paths = sorted(sources, key=str)
        outside = [path for path in paths if not str(path).startswith(f"{out}/")]
        files = tuple(sources[path] for path in outside or paths)
        return cls(tuple(patterns), reading, out, files, tuple(roots), tuple(others))

    def read(self, job: Callable[["Inputs"], T]) -> T:
        """Run a job on the files. If one changes under it, list them again and start over."""
        inputs = self
        for pause in _PAUSES_BEFORE_RESTARTS:
            try:
                return job(inputs)
            except ChangedError:
                time.sleep(pause)
                inputs = Inputs.find(self.patterns, self.reading, self.out)
        return job(inputs)

    def left_out_by_kind(self) -> dict[str, list[Path]]:
        """By suffix, the commonest first."""
        kinds: dict[str, list[Path]] = {}
        for path in self.left_out:
            kinds.setdefault(_suffix(path), []).append(path)
        return dict(sorted(kinds.items(), key=lambda kind: -len(kind[1])))


def _hint(left_out: Sequence[Path], reading: ReadSettings) -> str:
    if not left_out:
        return ""
    if reading.document == "page":
        return " Only pages are read. For tables, use the workflow cpu, or --document file."
    return f" For files such as {left_out[0].name}, give --format."


def _no_documents(files: list[Source], irregular: set[Path], reading: ReadSettings) -> set[Path]:
    """Of the files that folders brought, those that are left out whatever their names."""
    regular = [file for file in files if file.path not in irregular]
    found = linked_pages(regular, reading)
    if reading.document == "page":
        found += no_pages(regular)
        regular = [file for file in regular if is_one_document(file, reading)]
    if reading.document == "page" or is_site(regular):
        found += site_assets(regular, reading) + [f for f in files if f.path in irregular]
    return {file.path for file in found}


def _source(found: Entry, root: Path, reading: ReadSettings) -> Source:
    path, suffix = found.path, _suffix(found.path)
    if suffix in _UNREADABLE:
        raise UserError(f"{path}: wordvec reads {_READABLE} files.")
    format_ = _format(path, reading)
    return Source(
        path=path,
        name=_below(path, root),
        format=format_,
        size=found.size,
        stamp=found.stamp,
        quoting=reading.quoting if format_ in {"csv", "tsv"} else None,
    )


def _format(path: Path, reading: ReadSettings) -> Format:
    by_name = _FORMATS.get(_suffix(path), "text")
    if by_name in {"pdf", "docx"}:
        return by_name
    return reading.format or ("wiki" if _WIKI_FILE.fullmatch(plain_name(path).name) else by_name)


def _suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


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


def _exists(path: Path) -> bool:
    """With limited credentials, S3 may refuse to look for a name that is a pattern."""
    try:
        return path.exists()
    except PermissionError:
        if "*" in str(path):
            return False
        raise


def _expand(pattern: str) -> Iterator[tuple[Entry, Path, bool]]:
    """Each file with the folder that its name starts from, and whether a folder brought it."""
    given = locate(pattern)
    if _exists(given):
        root, matches = (given if given.is_dir() else given.parent), [entry(given)]
    else:
        root = next(parent for parent in given.parents if _exists(parent))
        matches = matching(root, _below(given, root))
    if not matches:
        raise UserError(f"{pattern}: no such file or folder.")
    for match in matches:
        is_folder = match.kind == "directory"
        for found in _walk(match.path) if is_folder else [match]:
            yield found, root, is_folder
