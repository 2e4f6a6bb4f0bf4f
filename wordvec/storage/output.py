"""A result folder while it is written: one writer, and the old result whole until the commit.

Only files with wordvec's own kind of name are ever deleted, so those of a user are safe.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from wordvec.errors import UserError
from wordvec.storage.lease import lease
from wordvec.storage.manifest import MANIFEST, Manifest, format_of
from wordvec.storage.names import NAME
from wordvec.storage.paths import filesystem_of

LEASE = ".wordvec"
"""Marks a folder as one that wordvec writes to. The writer's lease lies beside it."""

_OURS = re.compile(rf"shards|manifest\.json|\.?{NAME}(\.\w{{8}}\.partial)?")

M = TypeVar("M", bound=Manifest)


@dataclass(frozen=True)
class Output(Generic[M]):
    folder: Path
    previous: M | None
    check_lease: Callable[[], None]

    def finished(self, inputs: str) -> M | None:
        """The stored result, if it was made from these inputs and none of it has gone missing."""
        found = self.previous
        if found is None or found.inputs != inputs:
            return None
        return found if all((self.folder / path).exists() for path in found.paths()) else None

    def commit(self, manifest: M) -> None:
        self.check_lease()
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
            if not filesystem_of(path) and path.is_symlink():  # it leads out of the folder
                continue
            _prune(path, keep)
            if not filesystem_of(path):  # on S3, `rmdir` would take the contents along
                with suppress(OSError):
                    path.rmdir()
        else:
            path.unlink(missing_ok=True)  # some S3 servers list a folder that has been emptied


def discard(folder: Path) -> None:
    """Delete the results in a folder and below it. Files that wordvec did not write stay."""
    if not folder.is_dir() or (not filesystem_of(folder) and folder.is_symlink()):
        return
    if (folder / LEASE).exists():
        (folder / MANIFEST).unlink(missing_ok=True)
        _prune(folder, set())
        if all(path.name.startswith(LEASE) for path in folder.iterdir()):
            for path in list(folder.iterdir()):
                path.unlink(missing_ok=True)
    else:
        for path in list(folder.iterdir()):
            discard(path)
    if not filesystem_of(folder):
        with suppress(OSError):
            folder.rmdir()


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
    local = not filesystem_of(folder)
    created = [path for path in (folder, *folder.parents) if local and not path.exists()]
    if local:
        folder.mkdir(parents=True, exist_ok=True)
    with lease(folder / f"{LEASE}.lock") as check_lease:
        try:
            if not (folder / LEASE).exists():
                (folder / LEASE).write_bytes(b"")
            previous = kind.read(folder) if (folder / MANIFEST).exists() else None
            yield Output(folder, previous, check_lease)
        finally:
            if local and all(path.name.startswith(LEASE) for path in folder.iterdir()):
                for path in list(folder.iterdir()):
                    path.unlink()
                for path in created:
                    with suppress(OSError):
                        path.rmdir()
