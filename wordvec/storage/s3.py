"""Paths on S3 whose every request waits out passing faults.

This reaches into private parts of s3fs and universal-pathlib, so both have an upper bound.
"""

import asyncio
import io
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import aiohttp
from botocore import exceptions as botocore
from fsspec.asyn import sync, sync_wrapper
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem
from upath.implementations.cloud import S3Path

from wordvec.errors import Patience, UserError, is_passing

_BLOCK_BYTES = 5 << 20
_FIRST_CONTACT_SECONDS = 3
_LOST = (*S3_RETRYABLE_ERRORS, botocore.ConnectionError, aiohttp.ClientConnectionError)
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_PASSING_CODES = {"RequestTimeout", "SlowDown", "InternalError", "XAmzContentSHA256Mismatch"}


def _reply_to(error: Exception) -> Mapping[str, Any]:
    """s3fs raises an `OSError`, with botocore's error as its cause."""
    return getattr(error.__cause__, "response", None) or {}


def http_status(error: Exception) -> int | None:
    return _reply_to(error).get("ResponseMetadata", {}).get("HTTPStatusCode")


def _is_passing(error: Exception) -> bool:
    code = _reply_to(error).get("Error", {}).get("Code")
    is_lost = isinstance(error, _LOST) or is_passing(error)
    return is_lost or http_status(error) in _PASSING_STATUSES or code in _PASSING_CODES


class _ReceivedBody:
    """A reply's bytes, behind the methods that s3fs calls on a stream."""

    def __init__(self, data: bytes) -> None:
        self._data = io.BytesIO(data)

    async def read(self, size: int = -1) -> bytes:
        return self._data.read(size)

    def close(self) -> None:
        pass


class PatientFileSystem(S3FileSystem):
    retries = 1  # s3fs tries once, as botocore does; the retrying is done here

    async def _request(self, method: str, *options: Any, **request: Any) -> Any:
        """One try, to the reply's last byte. s3fs fetches larger objects as ranges."""
        reply = await super()._call_s3(method, *options, **request)
        if "Body" in reply and ("Range" in request or reply["ContentLength"] <= _BLOCK_BYTES):
            stream = reply["Body"]
            try:
                reply["Body"] = _ReceivedBody(await stream.read())
            finally:
                stream.close()
        return reply

    async def _call_s3(self, method: str, *options: Any, **request: Any) -> Any:
        patience = Patience(f"s3://{request.get('Bucket')}/{request.get('Key', '')}")
        while True:
            try:
                return await self._request(method, *options, **request)
            except Exception as error:
                if isinstance(error, PermissionError):  # S3 does not say what it denies
                    key = request.get("Key") or request.get("Prefix", "")
                    error.args = (f"s3://{request.get('Bucket')}/{key}: {error}",)
                if not _is_passing(error):
                    raise
                await asyncio.sleep(patience.pause_after(error))

    call_s3 = sync_wrapper(_call_s3)

    async def _info(self, path: str, *options: Any, **more: Any) -> Any:
        """Credentials for one prefix may be refused that folder itself, and any missing object."""
        try:
            return await super()._info(path, *options, **more)
        except PermissionError:
            bucket, key, _ = self.split_path(path)
            is_folder = await self._first_key(bucket, f"{key.rstrip('/')}/") is not None
            if is_folder:
                return {"name": f"{bucket}/{key}", "type": "directory", "size": 0}
            is_forbidden_file = False
            with suppress(PermissionError):
                is_forbidden_file = await self._first_key(bucket, key) == key
            if is_forbidden_file:
                raise
            raise FileNotFoundError(path) from None

    async def _first_key(self, bucket: str, prefix: str) -> str | None:
        reply = await self._call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, MaxKeys=1)
        return next((str(found["Key"]) for found in reply.get("Contents", ())), None)

    async def _isfile(self, path: str) -> bool:
        """fsspec answers no to any failure."""
        try:
            return bool((await self._info(path))["type"] == "file")
        except FileNotFoundError:
            return False


class PatientPath(S3Path):
    __slots__ = ()

    def __new__(cls, *_: Any, **__: Any) -> "PatientPath":
        """`UPath` would insist on the class that is registered for the whole process."""
        return object.__new__(cls)

    def unlink(self, missing_ok: bool = False) -> None:
        """S3 never says if it was missing. `UPath`'s request may need rights to the bucket."""
        self.fs.rm_file(self.path)

    @classmethod
    def _fs_factory(cls, urlpath: str, protocol: str, storage_options: Mapping[str, Any]) -> Any:
        return PatientFileSystem(
            use_listings_cache=False,  # other processes write too
            default_block_size=_BLOCK_BYTES,
            config_kwargs={"retries": {"total_max_attempts": 1}},
        )


def s3_path(url: str) -> PatientPath:
    path = PatientPath(url.rstrip("/"))
    _check_bucket(path.fs, path.path.partition("/")[0])
    return path


@cache
def _check_bucket(filesystem: PatientFileSystem, bucket: str) -> None:
    """An address where nothing listens from the start is a mistake, and is not waited for."""
    patience = Patience(f"s3://{bucket}")
    while True:
        try:
            sync(filesystem.loop, filesystem._request, "list_objects_v2", Bucket=bucket, MaxKeys=1)
            return
        except PermissionError as error:
            if "Access Denied" in str(error):  # a policy may allow one prefix alone
                return
            raise UserError(f"s3://{bucket} refuses these credentials: {error}") from None
        except Exception as error:
            is_absent = (
                isinstance(error, botocore.ConnectionError)
                and patience.seconds_waited > _FIRST_CONTACT_SECONDS
            )
            if is_absent or not _is_passing(error):
                raise UserError(
                    f"s3://{bucket} cannot be reached: {error}. Check the bucket's name, "
                    "AWS_ENDPOINT_URL and the credentials."
                ) from None
            time.sleep(patience.pause_after(error))
