"""Where things are: on a file system, or in S3-compatible storage behind the same methods."""

import glob
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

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
    from upath import UPath

    # Other processes write too, so no listing may be remembered.
    found = UPath(str(path).rstrip("/"), use_listings_cache=False, default_block_size=5 << 20)
    _check_bucket(found.fs, found.path.partition("/")[0])
    return cast(Path, found)


def local_path(path: str | Path) -> Path:
    if "://" in str(path):
        remote = "cannot be on S3 here" if str(path).startswith("s3://") else "is not an s3:// URL"
        raise UserError(f"{path} {remote}; give a local path.")
    return Path(os.path.abspath(Path(path).expanduser()))


@cache
def _check_bucket(filesystem: Any, bucket: str) -> None:
    try:
        filesystem.call_s3("list_objects_v2", Bucket=bucket, MaxKeys=1)
    except PermissionError as error:
        if "Access Denied" not in str(error):  # a policy may allow one prefix alone
            raise UserError(f"s3://{bucket} refuses these credentials: {error}") from None
    except Exception as error:
        raise UserError(
            f"s3://{bucket} cannot be reached: {error}. Check the bucket's name, AWS_ENDPOINT_URL "
            "and the credentials."
        ) from None


def filesystem_of(path: Path) -> Any:
    """The fsspec file system of a path on S3, and `None` for a local one."""
    return getattr(path, "fs", None)


def in_filesystem(path: Path) -> str:
    """The name that the path's file system knows it by."""
    return str(path).removeprefix("s3://")


def matching(root: Path, pattern: str) -> list[Path]:
    """What a glob pattern matches below a folder. A local one skips hidden names, as shells do."""
    if filesystem_of(root):
        return sorted(root.glob(pattern), key=str)
    return sorted(root / name for name in glob.glob(pattern, root_dir=root, recursive=True))


def walk(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Like `os.walk`, following links."""
    if filesystem := filesystem_of(folder):
        top = in_filesystem(folder)
        for parent, folders, files in filesystem.walk(top):
            yield folder / parent.removeprefix(top).lstrip("/"), folders, list(filter(None, files))
    else:
        for parent, folders, files in os.walk(folder, followlinks=True):
            yield Path(parent), folders, files


def size_and_stamp(path: Path) -> tuple[int, str]:
    """A file's size, and a text that changes whenever it is written."""
    if filesystem := filesystem_of(path):
        info = filesystem.info(in_filesystem(path))
        return info["size"], info["ETag"]
    stat = path.stat()
    return stat.st_size, f"{stat.st_mtime_ns} {stat.st_ctime_ns}"


def mapped(path: Path) -> "pa.Buffer":
    """A file's bytes, without reading them where it can be mapped into memory."""
    import pyarrow as pa

    if filesystem_of(path):
        return pa.py_buffer(path.read_bytes())
    return pa.memory_map(str(path)).read_buffer()
