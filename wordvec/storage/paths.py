"""Where things are: on a file system, or in S3-compatible storage behind the same methods."""

import glob
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast

from pydantic import PlainSerializer, PlainValidator

from wordvec.errors import UserError

if TYPE_CHECKING:
    import pyarrow as pa

AnyPath = Annotated[Path, PlainValidator(lambda path: path), PlainSerializer(str)]
"""For a record's field that holds what `locate` gave."""


def locate(path: str | Path) -> Path:
    """The absolute form of a user's path. Ray's workers have another current folder."""
    if not str(path).startswith("s3://"):
        return local_path(path)
    from wordvec.storage.s3 import PatientPath, s3_path

    return cast(Path, path if isinstance(path, PatientPath) else s3_path(str(path)))


def local_path(path: str | Path) -> Path:
    if "://" in str(path):
        remote = "cannot be on S3 here" if str(path).startswith("s3://") else "is not an s3:// URL"
        raise UserError(f"{path} {remote}; give a local path.")
    return Path(os.path.abspath(Path(path).expanduser()))


def filesystem_of(path: Path) -> Any:
    """The fsspec file system of a path on S3, and `None` for a local one."""
    return getattr(path, "fs", None)


def in_filesystem(path: Path) -> str:
    """The name that the path's file system knows it by."""
    return str(path).removeprefix("s3://")


class Entry(NamedTuple):
    path: Path
    kind: str
    """`file`, `directory`, or `other` for a pipe, a broken link and the like."""
    size: int = 0
    stamp: str = ""
    """Changes whenever a file is written."""


def entry(path: Path) -> Entry:
    try:
        if filesystem := filesystem_of(path):
            return _object(path, filesystem.info(in_filesystem(path)))
        found = path.stat()
    except FileNotFoundError:
        return Entry(path, "other")
    kind = {stat.S_IFREG: "file", stat.S_IFDIR: "directory"}.get(stat.S_IFMT(found.st_mode))
    return Entry(path, kind or "other", found.st_size, f"{found.st_mtime_ns} {found.st_ctime_ns}")


def _object(path: Path, info: dict[str, Any]) -> Entry:
    return Entry(path, info["type"], info["size"], info.get("ETag", ""))


def _objects(folder: Path, listed: Iterable[dict[str, Any]]) -> list[Entry]:
    """A listing describes its objects, which saves a request for each."""
    top = in_filesystem(folder).rstrip("/")
    named = ((info["name"].removeprefix(top).strip("/"), info) for info in listed)
    return [_object(folder / name, info) for name, info in named if name]


def listing(folder: Path) -> list[Entry]:
    if filesystem := filesystem_of(folder):
        return _objects(folder, filesystem.ls(in_filesystem(folder), detail=True))
    return list(map(entry, folder.iterdir()))


def matching(root: Path, pattern: str) -> list[Entry]:
    """What a glob pattern matches below a folder. A local one skips hidden names, as shells do."""
    if filesystem := filesystem_of(root):
        return _objects(root, filesystem.glob(in_filesystem(root / pattern), detail=True).values())
    return [entry(root / name) for name in glob.glob(pattern, root_dir=root, recursive=True)]


@contextmanager
def on_disk(path: Path) -> Iterator[str]:
    """The name of a local file with this one's bytes."""
    if filesystem := filesystem_of(path):
        with NamedTemporaryFile(prefix="wordvec-") as copy:
            filesystem.get_file(in_filesystem(path), copy.name)
            yield copy.name
    else:
        yield str(path)


def mapped(path: Path) -> "pa.Buffer":
    """A file's bytes, mapped into memory instead of read. The mapping outlives a copy's name."""
    import pyarrow as pa

    with on_disk(path) as name:
        return pa.memory_map(name).read_buffer()
