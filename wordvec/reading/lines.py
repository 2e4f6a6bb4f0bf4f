"""The lines of a file, or of one piece of it."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece, can_seek
from wordvec.reading.streams import as_text, bounded, line_batches, refuse_nulls
from wordvec.reading.undecodable import MARKING

_BATCH_CHARACTERS = 1 << 20


class Lines(NamedTuple):
    first: int
    """The number of the first."""
    texts: list[str]
    range_lines: int
    """How many they are, if they come from a byte range; else 0."""


def whole_text(stream: IO[bytes], encoding: str) -> str:
    text = bounded(as_text(stream, encoding, MARKING).read)
    refuse_nulls(text)
    return text


def all_lines(stream: IO[bytes], encoding: str) -> Iterator[str]:
    return chain.from_iterable(line_batches(as_text(stream, encoding, MARKING), 1 << 16))


def piece_lines(stream: IO[bytes], piece: Piece, settings: ReadSettings) -> Iterator[Lines]:
    in_range = piece.count > 1 and can_seek(piece.source, settings)
    if in_range:
        stream = io.BytesIO(_byte_range(stream, piece))
    text = as_text(stream, settings.encoding, MARKING)
    number = 1
    for turn, lines in enumerate(line_batches(text, _BATCH_CHARACTERS)):
        if in_range:
            yield Lines(number, lines, len(lines))
        elif turn % piece.count == piece.index:
            yield Lines(number, lines, 0)
        number += len(lines)


def _byte_range(stream: IO[bytes], piece: Piece) -> bytes:
    """The whole lines that start within the piece's share of the bytes."""
    start = piece.source.size * piece.index // piece.count
    stop = piece.source.size * (piece.index + 1) // piece.count
    if start:  # skip the end of a line that began before
        stream.seek(start - 1)
        stream.readline(stop - start + 1)
    data = stream.read(max(0, stop - stream.tell()))
    if data and not data.endswith(b"\n"):
        data += bounded(stream.readline)
    return data
