"""Documents from CSV and TSV files. A row has the number of the line on which it starts."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from wordvec.errors import UserError
from wordvec.reading import streams
from wordvec.reading.batch import Documents
from wordvec.reading.cells import NumberedRow, documents_of
from wordvec.reading.columns import Columns, match_columns
from wordvec.reading.header import HEADER_LINES, Head, Header, dialect
from wordvec.reading.lines import all_lines
from wordvec.reading.quotes import swallows_rows, unquoted_fields
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece

_BATCH_ROWS = 2048


def read_delimited(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    csv.field_size_limit(max(csv.field_size_limit(), streams.LONGEST_RECORD))
    path, lines = piece.source.path, all_lines(stream, settings.encoding)
    first_lines = list(islice(lines, HEADER_LINES))
    head = Head(first_lines, "\t" if piece.source.format == "tsv" else ",", settings)
    if (header := head.header()) is None:
        return
    columns = _columns(path, head, header, settings, extra)
    rows = _rows(path, chain(first_lines[header.line :], lines), header, settings)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    for batch in islice(batches, piece.index, None, piece.count):
        named: list[NumberedRow] = [
            (line, row if isinstance(row, str) else dict(zip(header.names, row, strict=False)))
            for line, row in batch
        ]
        yield documents_of(named, columns)


def _columns(
    path: Path, head: Head, header: Header, settings: ReadSettings, extra: Sequence[str]
) -> Columns:
    naming = list(head.naming_text())
    if header in naming and head.is_row(header):
        raise UserError(
            f"{path} has no header: line {header.line} is a row. Add the columns' names."
        )
    try:
        return match_columns(path, header.names, settings, extra)
    except UserError as error:
        if naming and header not in naming:
            hint = f"If line {naming[0].line} is the header, delete the lines above it."
            raise UserError(f"{error} {hint}") from None
        raise


class _Records:
    """A CSV reader that shows the lines of each record, and can take back all but the first."""

    def __init__(self, lines: Iterator[str], options: dict[str, Any]) -> None:
        self._unread, self._options = lines, options
        self._taken_back: deque[str] = deque()
        self._reader = self._new_reader()
        self.lines: list[str] = []

    def __iter__(self) -> Iterator[list[str] | None]:
        """Each record's fields; `None` where its quotes are wrong."""
        while True:
            self.lines.clear()
            try:
                yield next(self._reader)
            except StopIteration:
                return
            except csv.Error:
                yield None

    def end_with_first_line(self) -> None:
        self._taken_back.extendleft(reversed(self.lines[1:]))
        del self.lines[1:]
        self._reader = self._new_reader()

    def _new_reader(self) -> Iterator[list[str]]:
        return csv.reader(self._feed(), strict=True, **self._options)

    def _feed(self) -> Iterator[str]:
        while line := (self._taken_back.popleft() if self._taken_back else next(self._unread, "")):
            self.lines.append(line)
            yield line


def _rows(
    path: Path, lines: Iterator[str], header: Header, settings: ReadSettings
) -> Iterator[tuple[int, list[str] | str]]:
    """Line numbers, each with the fields or else with what is wrong with them."""
    delimiter, width, number = header.delimiter, len(header.names), header.line + 1
    records = _Records(lines, dialect(delimiter, settings))
    file_quotes = False
    for fields in records:
        spans_lines = len(records.lines) > 1
        if fields is None or (spans_lines and len(fields) != width):
            # A stray quote must not swallow the rows below it. TSV files often quote nothing.
            records.end_with_first_line()
            fields = unquoted_fields(records.lines[0], "\t") if delimiter == "\t" else None
        elif settings.quoting != "auto":
            pass
        elif spans_lines:
            if swallows_rows(records.lines, delimiter, width, file_quotes=file_quotes):
                raise _unclear_quotes(path, number, number + len(records.lines) - 1)
            file_quotes = True
        elif len(fields) < width == records.lines[0].count("\t") + 1 and delimiter == "\t":
            fields = unquoted_fields(records.lines[0], "\t")  # two stray quotes in one row
        elif not file_quotes:
            file_quotes = records.lines[0].count(delimiter) >= len(fields) > 0

        if fields is None:
            yield number, "a quote is not closed or not doubled"
        elif len(fields) > width and "".join(fields[width:]).strip():
            yield number, f"{len(fields)} fields under a header of {width}"
        elif any(fields):
            yield number, "the header again" if _is_header(fields, header) else fields
        number += len(records.lines)


def _is_header(fields: list[str], header: Header) -> bool:
    """Files that were joined end to end repeat it, with their byte-order marks."""
    names = header.names
    return fields[-1].endswith(names[-1]) and [fields[0].lstrip("\ufeff"), *fields[1:]] == names


def _unclear_quotes(path: Path, first: int, last: int) -> UserError:
    return UserError(
        f"{path}, line {first}: a quote opens here and closes in line {last}, but the lines "
        "between look like rows. Give --quoting none if quotes are plain text in this file, or "
        "--quoting standard if those lines are one field."
    )
