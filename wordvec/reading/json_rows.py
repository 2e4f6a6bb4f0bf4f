"""Documents from JSON Lines, or from one JSON array of objects."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pydantic_core import from_json

from wordvec.errors import UserError
from wordvec.reading.batch import Documents
from wordvec.reading.cells import NumberedRow, Row, documents_of
from wordvec.reading.columns import Columns, match_columns
from wordvec.reading.lines import all_lines, piece_lines, whole_text
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.reading.streams import as_text, open_bytes
from wordvec.reading.undecodable import MARK, MARKING, UNDECODABLE, require_decoded

_SAMPLE = 1000  # the first objects of a file give its columns


def read_json_lines(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    path = piece.source.path
    with open_bytes(path) as head:
        columns = _columns(path, _rows(all_lines(head, settings.encoding), 1), settings, extra)
    for lines in piece_lines(stream, piece, settings):
        batch = documents_of(_rows(lines.texts, lines.first), columns)
        batch.range_lines = lines.range_lines
        yield batch


def read_json(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    """An array's objects are counted as lines. Many `.json` files are JSON Lines."""
    path = piece.source.path
    with open_bytes(path) as head:
        is_array = as_text(head, settings.encoding, MARKING).read(100).lstrip().startswith("[")
    if not is_array:
        yield from read_json_lines(stream, piece, settings, extra)
    elif piece.index == 0:
        text = whole_text(stream, settings.encoding)
        try:
            rows = list(enumerate(map(_row, from_json(text)), 1))
        except ValueError as error:
            require_decoded(path, settings.encoding, text)
            raise UserError(f"{path} is not JSON: {error}.") from None
        yield documents_of(rows, _columns(path, rows, settings, extra))


def _row(value: Any) -> Row | str:
    return value if isinstance(value, dict) else "not a JSON object"


def _rows(lines: Iterable[str], first: int) -> Iterator[NumberedRow]:
    for number, line in enumerate(lines, first):
        if line.isspace():
            continue
        try:
            row = _row(from_json(line.lstrip("\ufeff")))
        except ValueError as error:
            cause = str(error).partition(" at line")[0]
            row = UNDECODABLE if MARK in line else f"not a line of JSON: {cause}"
        yield number, row


def _columns(
    path: Path, rows: Iterable[NumberedRow], settings: ReadSettings, extra: Sequence[str]
) -> Columns:
    sample = islice((row for _, row in rows if not isinstance(row, str)), _SAMPLE)
    names = dict.fromkeys(name for row in sample for name in row)
    if not names:  # every row will be rejected
        return Columns(settings.text_column, None, {name: name for name in extra})
    return match_columns(path, names, settings, extra)
