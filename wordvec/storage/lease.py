"""One writer at a time for a folder. A writer that dies does not block the next."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from wordvec.errors import UserError
from wordvec.storage.paths import filesystem_of, in_filesystem

EXPIRY_SECONDS = 120
"""On S3, a lease that has not been renewed for this long is free."""


class BusyError(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.parent} is busy: another wordvec command is writing to it.")


@contextmanager
def lease(path: Path) -> Iterator[Callable[[], None]]:
    """Hold the lease. Yields a check to call before a commit: it raises if the lease was lost."""
    if filesystem_of(path):
        with _ObjectLease(path) as held:
            yield held.renew
        return
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BusyError(path) from None
    try:
        yield lambda: None
    finally:
        lock.release()


def _machine() -> str:
    """Processes with the same value can see one another."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"


def _has_died(holder: dict[str, Any]) -> bool:
    import psutil

    return holder["machine"] == _machine() and not psutil.pid_exists(holder["pid"])


class _ObjectLease:
    """An object that is only ever written on the condition that nobody else has written it."""

    def __init__(self, path: Path) -> None:
        self._path, self._filesystem = path, filesystem_of(path)
        self._bucket, _, self._key = in_filesystem(path).partition("/")
        self._guard, self._ended = threading.Lock(), threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._tag: str | None = None

    def __enter__(self) -> "_ObjectLease":
        with suppress(FileNotFoundError):
            found = self._filesystem.info(in_filesystem(self._path))
            age = time.time() - found["LastModified"].timestamp()
            if age < EXPIRY_SECONDS and not _has_died(json.loads(self._path.read_bytes())):
                raise BusyError(self._path)
            self._tag = found["ETag"]
        self.renew()
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._renewer.join()
        with suppress(BusyError):
            self.renew()
            self._path.unlink()

    def renew(self) -> None:
        holder = {"machine": _machine(), "pid": os.getpid(), "renewal": uuid4().hex}
        with self._guard:
            condition = {"IfMatch": self._tag} if self._tag else {"IfNoneMatch": "*"}
            place = {"Bucket": self._bucket, "Key": self._key, "Body": json.dumps(holder)}
            try:
                self._tag = self._filesystem.call_s3("put_object", **place, **condition)["ETag"]
            except OSError as error:
                answer = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {})
                if answer.get("HTTPStatusCode") in {404, 409, 412}:
                    raise BusyError(self._path) from None
                raise

    def _keep_renewing(self) -> None:
        while not self._ended.wait(EXPIRY_SECONDS / 6):
            with suppress(Exception):  # the check before a commit reports it
                self.renew()
