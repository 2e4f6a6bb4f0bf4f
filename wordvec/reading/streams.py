"""Opening a user's file, plain or compressed, with errors that name it."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePath
from typing import IO, Any, AnyStr

import pyarrow as pa

from wordvec.errors import UserError, is_passing
from wordvec.reading.undecodable import MARK, MARKING, other_encoding

LONGEST_RECORD = 1 << 28

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda raw: io.BufferedReader(pa.input_stream(raw, "zstd")),
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in DECOMPRESSORS


def plain_name(path: Path) -> PurePath:
    """The file's name without the suffix of its compression."""
    return PurePath(path.stem if is_compressed(path) else path.name)


@contextmanager
def open_bytes(path: Path, *, has_flag: bool = True) -> Iterator[IO[bytes]]:
    """The file's bytes. A failure to read or decode them within the block is a `UserError`."""
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    opener = DECOMPRESSORS.get(path.suffix.lower(), nullcontext)
    try:
        with path.open("rb") as raw, opener(raw) as stream:
            yield stream
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "Unicode")
        raise other_encoding(path, encoding, has_flag=has_flag) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowInvalid) as error:
        if is_passing(error):
            raise
        raise UserError(f"{path} cannot be read: {error}") from None


def as_text(stream: IO[bytes], encoding: str = "utf-8", errors: str = "strict") -> IO[str]:
    """Decode, without a byte-order mark and with every line ending as `\\n`."""
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, errors)


def refuse_nulls(text: str) -> None:
    """UTF-16 without its byte-order mark decodes as letters between nulls."""
    if "\0" in text and 4 * text.count("\0") > len(text.strip("\0")):
        raise UnicodeDecodeError("plain", b"", 0, 0, "too many null bytes")


def line_batches(text: IO[str], characters: int) -> Iterator[list[str]]:
    """Whole lines, about this many characters at a time."""
    while block := text.read(characters):
        rest = "" if block.endswith("\n") else bounded(text.readline)
        refuse_nulls(block)
        lines = io.StringIO(block, newline="\n").readlines()
        lines[-1] += rest
        yield lines


def bounded(read: Callable[[int], AnyStr]) -> AnyStr:
    """One record from a stream's `read` or `readline`."""
    record = read(LONGEST_RECORD + 1)
    if len(record) > LONGEST_RECORD:
        raise OSError(f"a record is longer than {LONGEST_RECORD:,} characters; split it.")
    return record


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The lines of a small file. Without an encoding, there is no flag for one: it is UTF-8."""
    has_flag, encoding = encoding is not None, encoding or "utf-8"
    with open_bytes(path, has_flag=has_flag) as stream:
        batches = line_batches(as_text(stream, encoding, MARKING), 1 << 20)
        lines = [line.rstrip("\n") for batch in batches for line in batch]
    for number, line in enumerate(lines, 1):
        if MARK in line:
            raise other_encoding(path, encoding, line=number, has_flag=has_flag)
    return lines
