"""One writer at a time for a folder. A writer that dies does not block the next."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from filelock import FileLock, Timeout

from wordvec.errors import FORESEEN, OutageError, UserError
from wordvec.storage.paths import filesystem_of, in_filesystem

EXPIRY_SECONDS = 120
"""On S3, a lease that has not been renewed for this long is free."""


class BusyError(UserError):
    """Another writer holds the lease."""


def _busy(path: Path) -> BusyError:
    return BusyError(f"{path.parent} is busy: another wordvec command is writing to it.")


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
        raise _busy(path) from None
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


class _Found(NamedTuple):
    holder: dict[str, Any]
    tag: str
    age: float


class _ObjectLease:
    """An object that is only ever written on the condition that nobody else has written it."""

    def __init__(self, path: Path) -> None:
        self._path, self._filesystem = path, filesystem_of(path)
        bucket, _, key = in_filesystem(path).partition("/")
        self._place = {"Bucket": bucket, "Key": key}
        self._holder = {"machine": _machine(), "pid": os.getpid(), "token": uuid4().hex}
        self._guard, self._ended = threading.RLock(), threading.Event()
        self._tag: str | None = None

    def __enter__(self) -> "_ObjectLease":
        if found := self._read():
            if found.age < EXPIRY_SECONDS and not _has_died(found.holder):
                raise _busy(self._path)
            self._tag = found.tag
        self.renew()
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """A lease that cannot be given back expires."""
        self._ended.set()
        if not isinstance(error, OutageError):
            with self._guard, suppress(*FORESEEN):
                self.renew()
                self._filesystem.call_s3("delete_object", **self._place)

    def renew(self) -> None:
        with self._guard:
            if self._write():
                return
            # If a write arrived and its reply was lost, its repetition is refused.
            found = self._read()
            if found is None or found.holder.get("token") != self._holder["token"]:
                raise _busy(self._path)
            self._tag = found.tag

    def _write(self) -> bool:
        """False if the object is not the one that this holder last saw."""
        from wordvec.storage.s3 import http_status

        body = json.dumps(self._holder | {"renewal": uuid4().hex})
        condition = {"IfMatch": self._tag} if self._tag else {"IfNoneMatch": "*"}
        try:
            reply = self._filesystem.call_s3("put_object", Body=body, **self._place, **condition)
        except OSError as error:
            if http_status(error) in {404, 409, 412}:
                return False
            raise
        self._tag = reply["ETag"]
        return True

    def _read(self) -> _Found | None:
        from fsspec.asyn import sync

        try:
            reply = self._filesystem.call_s3("get_object", **self._place)
        except FileNotFoundError:
            return None
        holder = json.loads(sync(self._filesystem.loop, reply["Body"].read))
        return _Found(holder, reply["ETag"], time.time() - reply["LastModified"].timestamp())

    def _keep_renewing(self) -> None:
        while not self._ended.wait(EXPIRY_SECONDS / 6):
            with self._guard, suppress(*FORESEEN):  # the check before a commit reports it
                if not self._ended.is_set():
                    self.renew()
