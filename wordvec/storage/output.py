"""A result folder while it is written: one writer, and the old result whole until the commit.

Every file that wordvec writes beside a manifest is named `<label>-<16 hex digits>.<suffix>`.
Only such names are ever deleted, so files that a user keeps in the folder are safe.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout

from wordvec.errors import UserError
from wordvec.storage.manifest import MANIFEST, Manifest, format_of

LEASE = ".wordvec"
"""Marks a result folder. The writer holds a lock on it, which ends when the writer dies."""

_OURS = re.compile(
    r"shards|manifest\.json|\.?[a-z]+-[0-9a-f]{16}(\.(parquet|json|safetensors|arrow|bin))?(\.\w{8}\.partial)?"
)

M = TypeVar("M", bound=Manifest)


@dataclass(frozen=True)
class Output(Generic[M]):
    folder: Path
    previous: M | None

    def finished(self, inputs: str) -> M | None:
        """The stored result, if it was made from these inputs and none of it has gone missing."""
        found = self.previous
        if found is None or found.inputs != inputs:
            return None
        return found if all((self.folder / path).exists() for path in found.paths()) else None

    def commit(self, manifest: M) -> None:
        manifest.write(self.folder)
        self.prune(manifest)

    def prune(self, manifest: M | None) -> None:
        """Delete what wordvec wrote here and `manifest` does not name."""
        keep = {MANIFEST, *(manifest.paths() if manifest else ())}
        _prune(self.folder, {self.folder / path for path in keep})


def _prune(folder: Path, keep: set[Path]) -> None:
    for path in list(folder.iterdir()):
        if path in keep or not _OURS.fullmatch(path.name):
            continue
        if path.is_dir():
            _prune(path, keep)
            with suppress(OSError):
                path.rmdir()
        else:
            path.unlink()


def check_writable(folder: Path, kind: type[Manifest]) -> None:
    """Refuse a place that holds anything but an earlier result of the same kind."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file; the output must be a folder.")
    if (folder / MANIFEST).exists():
        if format_of(folder) != kind.format():
            raise UserError(f"{folder} holds something other than a {kind.NOUN}; choose another.")
    elif folder.exists() and not (folder / LEASE).exists() and any(folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files that wordvec did not write; choose a new folder.")


@contextmanager
def writing(folder: Path, kind: type[M]) -> Iterator[Output[M]]:
    """Hold the lease on a result folder.

    If the block fails before it stored any work, a folder that was made for it is removed again.
    """
    check_writable(folder, kind)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lease = FileLock(folder / f"{LEASE}.lock", timeout=0)
    try:
        lease.acquire()
    except Timeout:
        raise UserError(f"{folder} is busy: another wordvec command is writing to it.") from None
    try:
        (folder / LEASE).touch()
        yield Output(folder, kind.read(folder) if (folder / MANIFEST).exists() else None)
    finally:
        unused = all(path.name.startswith(LEASE) for path in folder.iterdir())
        if unused:
            for path in list(folder.iterdir()):
                path.unlink()
        lease.release()
        for path in created if unused else ():
            with suppress(OSError):
                path.rmdir()
