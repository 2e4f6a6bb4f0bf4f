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
from wordvec.reading.quotes import closes_each_quote, swallows_rows, unquoted_fields
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece

_BLOCK_LINES = 2048

_Record = tuple[int, list[str] | None]
"""A line number, with the fields; `None` where their quotes are wrong."""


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
    blocks = _Blocks(path, chain(first_lines[header.line :], lines), header, settings)
    turn = 0
    while blocks.has_more():
        if turn % piece.count == piece.index:
            yield documents_of(_rows(blocks.read(), header), columns)
        else:
            blocks.skip()
        turn += 1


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
        self.ahead: deque[str] = deque()
        """Lines that were looked at or taken back, and are read next."""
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

    def look_ahead(self, lines: int) -> None:
        self.ahead.extend(islice(self._unread, max(0, lines - len(self.ahead))))

    def end_with_first_line(self) -> None:
        self.ahead.extendleft(reversed(self.lines[1:]))
        del self.lines[1:]
        self._reader = self._new_reader()

    def _new_reader(self) -> Iterator[list[str]]:
        return csv.reader(self._feed(), strict=True, **self._options)

    def _feed(self) -> Iterator[str]:
        while line := (self.ahead.popleft() if self.ahead else next(self._unread, "")):
            self.lines.append(line)
            yield line


class _Blocks:
    """A file's records, a block of lines at a time. Skipped or read, a block ends at one place."""

    def __init__(
        self, path: Path, lines: Iterator[str], header: Header, settings: ReadSettings
    ) -> None:
        self._path, self._delimiter, self._width = path, header.delimiter, len(header.names)
        self._options, self._quoting = dialect(header.delimiter, settings), settings.quoting
        self._records = _Records(lines, self._options)
        self._number = header.line + 1
        self._file_quotes = False

    def has_more(self) -> bool:
        self._records.look_ahead(_BLOCK_LINES)
        return bool(self._records.ahead)

    def skip(self) -> None:
        text = "".join(self._records.ahead)
        if '"' not in text or (self._file_quotes and closes_each_quote(text, self._delimiter)):
            self._pass_lines()  # each is a record
        else:
            self.read()

    def read(self) -> list[_Record]:
        lines, first = self._records.ahead, self._number
        if rows := self._plain_rows():
            delimiters = "".join(lines).count(self._delimiter)
            self._file_quotes |= delimiters > (self._width - 1) * len(lines)
            self._pass_lines()
            return list(enumerate(rows, first))
        stop, records = first + len(lines), []
        for fields in self._records:
            records.append((self._number, self._checked(fields)))
            self._number += len(self._records.lines)
            if self._number >= stop:
                break
        return records

    def _pass_lines(self) -> None:
        self._number += len(self._records.ahead)
        self._records.ahead.clear()

    def _plain_rows(self) -> list[list[str]] | None:
        """If each line is a whole row, as in most blocks. That is several times as quick."""
        lines = self._records.ahead
        try:
            rows = list(csv.reader(lines, strict=True, **self._options))
        except csv.Error:
            return None
        return rows if len(rows) == len(lines) and set(map(len, rows)) == {self._width} else None

    def _checked(self, fields: list[str] | None) -> list[str] | None:
        """The record that was just read, without the effects of stray quotes."""
        lines, delimiter, width = self._records.lines, self._delimiter, self._width
        if fields is None or (len(lines) > 1 and len(fields) != width):
            # A stray quote must not swallow the rows below it. TSV files often quote nothing.
            self._records.end_with_first_line()
            return unquoted_fields(lines[0], "\t") if delimiter == "\t" else None
        if self._quoting != "auto":
            return fields
        if len(lines) > 1:
            if swallows_rows(lines, delimiter, width, file_quotes=self._file_quotes):
                raise _unclear_quotes(self._path, self._number, self._number + len(lines) - 1)
            self._file_quotes = True
        elif len(fields) < width == lines[0].count("\t") + 1 and delimiter == "\t":
            return unquoted_fields(lines[0], "\t")  # two stray quotes in one row
        elif not self._file_quotes:
            self._file_quotes = lines[0].count(delimiter) >= len(fields) > 0
        return fields


def _rows(records: list[_Record], header: Header) -> Iterator[NumberedRow]:
    names, width = header.names, len(header.names)
    for number, fields in records:
        if fields is None:
            yield number, "a quote is not closed or not doubled"
        elif len(fields) > width and "".join(fields[width:]).strip():
            yield number, f"{len(fields)} fields under a header of {width}"
        elif not any(fields):
            continue
        elif _is_header(fields, header):
            yield number, "the header again"
        else:
            yield number, dict(zip(names, fields, strict=False))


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
