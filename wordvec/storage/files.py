"""Content hashes and atomic writes."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import xxhash
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from wordvec.errors import DamagedError, OutageError, UserError, is_passing
from wordvec.settings import first_fault
from wordvec.storage.paths import filesystem_of, in_filesystem


def key_of(*inputs: Any) -> str:
    """Name a piece of work by its inputs: 16 hex digits."""
    text = json.dumps(to_jsonable_python(inputs), sort_keys=True)
    return xxhash.xxh3_64_hexdigest(text.encode())


def content_key(*paths: Path) -> str:
    """Name files by their bytes."""
    digest = xxhash.xxh3_64()
    for path in paths:
        with path.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden local path to write to. It becomes `path` only if the block succeeds."""
    if filesystem := filesystem_of(path):
        with TemporaryDirectory(prefix="wordvec-") as folder:
            yield Path(folder, path.name)
            filesystem.put_file(os.path.join(folder, path.name), in_filesystem(path))
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:  # such as a full disk
        if is_passing(error):
            raise
        raise UserError(f"{path} cannot be written: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def share(source: Path, target: Path) -> None:
    """Give an immutable file a second name: a hard link where that is possible, else a copy."""
    if filesystem := filesystem_of(source):
        if filesystem_of(target):
            filesystem.cp_file(in_filesystem(source), in_filesystem(target))
        else:
            with replacing(target) as partial:
                filesystem.get_file(in_filesystem(source), str(partial))
        return
    with replacing(target) as partial:
        try:
            partial.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, partial)


def remove_folder(folder: Path) -> None:
    """As far as possible. It is for a scratch folder that this process named and made."""
    if not (filesystem := filesystem_of(folder)):
        shutil.rmtree(folder, ignore_errors=True)
        return
    for name in filesystem.find(str(folder)):
        with suppress(OSError):
            filesystem.rm_file(name)


@contextmanager
def stored(path: Path) -> Iterator[Path]:
    """Around the reading of a file that wordvec wrote: a failure of no other kind is damage."""
    try:
        yield path
    except (UserError, OutageError, MemoryError):
        raise
    except PermissionError as error:
        raise UserError(f"{path} cannot be read: {error.strerror or error}.") from None
    except Exception as error:
        if is_passing(error):
            raise
        cause = first_fault(error) if isinstance(error, ValidationError) else error
        raise DamagedError(
            f"{path} is missing or damaged ({cause}). Restore it, or make it again in a new folder."
        ) from None
