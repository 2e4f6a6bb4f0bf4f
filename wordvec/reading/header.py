"""Finding the header of a CSV or TSV file.

Spreadsheets put titles above the header and use other delimiters. So the header is the first line
that names the text columns, unless that line is plainly a row in which such a name is a value.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wordvec.reading.columns import find_column, optional_id_columns
from wordvec.reading.settings import ReadSettings

HEADER_LINES = 20
"""A header is looked for in this many lines."""

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+]?\d[\d\s.,:/-]*")
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")


class Header(NamedTuple):
    """A line, split by one delimiter."""

    line: int
    delimiter: str
    names: list[str]


def dialect(delimiter: str, settings: ReadSettings) -> dict[str, Any]:
    """The arguments of `csv.reader`."""
    quoting = csv.QUOTE_NONE if settings.quoting == "none" else csv.QUOTE_MINIMAL
    return {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True}


class Head:
    """The first lines of a file. `usual` is the delimiter that the file's name suggests."""

    def __init__(self, lines: Sequence[str], usual: str, settings: ReadSettings) -> None:
        self._lines, self._usual, self._settings = lines, usual, settings
        self._filled = [number for number, line in enumerate(lines, 1) if line.strip()]

    def header(self) -> Header | None:
        """If no line names the text columns, the likeliest one. `None` if all are empty."""
        for candidate in self.naming_text():
            if not self.is_row(candidate):
                return candidate
        splits = [next(self._splits(number)) for number in self._filled]
        return next(filter(_is_full, splits), splits[0]) if splits else None

    def naming_text(self) -> Iterator[Header]:
        for number in self._filled:
            for split in self._splits(number):
                if all(find_column(name, split.names) for name in self._settings.text_column):
                    yield split

    def is_row(self, candidate: Header) -> bool:
        """Whether a line that names the text columns is data all the same."""
        id_column = self._settings.id_column
        if optional_id_columns(candidate.names) or find_column(id_column or "id", candidate.names):
            return False
        above = [next(self._splits(number)) for number in self._filled if number < candidate.line]
        if any(self._heads_a_table_around(earlier, candidate.line) for earlier in above):
            return True
        has_number = any(_NUMBER.fullmatch(name.strip()) for name in candidate.names)
        recurs = self._text_name_recurs(candidate)
        if any(
            _is_full(earlier) and len(earlier.names) == len(candidate.names) for earlier in above
        ):
            return has_number or recurs
        return has_number and recurs

    def _splits(self, number: int) -> Iterator[Header]:
        """The line under each delimiter, the commonest first."""
        line = self._lines[number - 1]
        for delimiter in sorted(
            dict.fromkeys(self._usual + _DELIMITERS), key=line.count, reverse=True
        ):
            yield Header(number, delimiter, next(self._reader([line], delimiter)))

    def _reader(self, lines: Sequence[str], delimiter: str) -> Any:
        return csv.reader(lines, **dialect(delimiter, self._settings))

    def _heads_a_table_around(self, earlier: Header, line: int) -> bool:
        """Whether it looks like a header, with rows of its own width down to that line."""
        if len(earlier.names) == 1:
            looks_like_names = bool(_PLAIN_NAME.fullmatch(earlier.names[0]))
        else:
            is_prose = f"{earlier.delimiter} " in self._lines[earlier.line - 1]
            has_values = any(name[:1].isdigit() or name.endswith(":") for name in earlier.names)
            looks_like_names = _is_full(earlier) and not is_prose and not has_values
        if not looks_like_names:
            return False
        reader = self._reader(self._lines[earlier.line :], earlier.delimiter)
        for fields in reader:
            if len(fields) != len(earlier.names) or not any(fields):
                return False
            if earlier.line + reader.line_num >= line:
                break
        return True

    def _text_name_recurs(self, candidate: Header) -> bool:
        """Whether another row below has the text column's name in the same place."""
        name = find_column(self._settings.text_column[0], candidate.names)
        place = candidate.names.index(name or "")
        below = self._reader(self._lines[candidate.line :], candidate.delimiter)
        return any(row != candidate.names and row[place : place + 1] == [name] for row in below)


def _is_full(split: Header) -> bool:
    """Several cells, and none empty but the first, which pandas leaves so. A title fills one."""
    return len(split.names) > 1 and all(name.strip() for name in split.names[1:])
