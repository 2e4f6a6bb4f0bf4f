"""Documents from JSON Lines, or from one JSON array of objects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from pydantic_core import from_json

from wordvec.errors import UserError
from wordvec.reading.batch import Documents
from wordvec.reading.cells import NumberedRow, Row, documents_of, documents_of_rows
from wordvec.reading.columns import Columns, Keys, match_columns
from wordvec.reading.lines import all_lines, piece_lines, whole_text
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.reading.streams import open_bytes
from wordvec.reading.undecodable import MARK, UNDECODABLE, require_decoded

_BEGINNING_LINES = 20
_ARRAY = re.compile(r"\s*\[(?!.*\]\s*\n\s*[\[{])")  # unless it is one of several lines of JSON
_SAMPLE = 1000  # the first objects of a file give its columns


def read_json(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    """People give both forms both names, so the beginning decides."""
    path = piece.source.path
    with open_bytes(path) as head:
        lines = all_lines(head, settings.encoding)
        beginning = list(islice(lines, _BEGINNING_LINES))
        if _ARRAY.match("".join(line[:200] for line in beginning)):
            columns = None
        else:
            columns = _columns(path, json_rows(chain(beginning, lines), 1), settings, extra)
    if columns:
        for batch in piece_lines(stream, piece, settings):
            documents = _line_documents(batch.texts, batch.first, columns)
            documents.range_lines = batch.range_lines
            yield documents
    elif piece.index == 0:
        yield _array_documents(stream, path, settings, extra)


def _line_documents(lines: list[str], first: int, columns: Columns) -> Documents:
    """Lines that are all objects, as nearly all are, take half the time."""
    with suppress(ValueError):
        rows = list(map(from_json, lines))
        if set(map(type, rows)) == {dict}:
            return documents_of_rows(rows, range(first, first + len(rows)), columns)
    return documents_of(json_rows(lines, first), columns)


def _array_documents(
    stream: IO[bytes], path: Path, settings: ReadSettings, extra: Sequence[str]
) -> Documents:
    """Its objects are counted as lines."""
    text = whole_text(stream, settings.encoding)
    try:
        rows = list(enumerate(map(_row, from_json(text)), 1))
    except ValueError as error:
        require_decoded(path, settings.encoding, text)
        raise UserError(f"{path} is not JSON: {error}.") from None
    return documents_of(rows, _columns(path, rows, settings, extra))


def _row(value: Any) -> Row | str:
    return value if isinstance(value, dict) else "not a JSON object"


def json_rows(lines: Iterable[str], first: int) -> Iterator[NumberedRow]:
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
    sample = list(islice((row for _, row in rows if not isinstance(row, str)), _SAMPLE))
    names = dict.fromkeys(name for row in sample for name in row)
    if not names:  # every row will be rejected
        return Columns(settings.text_column, None, {name: name for name in extra})
    nested = (keys for row in sample for keys in _nested_keys(row, ()))
    return match_columns(path, names, settings, extra, nested)


def _nested_keys(row: Row, above: Keys) -> Iterator[Keys]:
    for name, value in row.items():
        if above:
            yield (*above, name)
        if isinstance(value, dict):
            yield from _nested_keys(value, (*above, name))
