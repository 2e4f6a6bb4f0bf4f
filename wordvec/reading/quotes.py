"""Telling a quoted field of several lines from rows that lie between two stray quotes.

Many TSV files, and some CSV files, quote nothing. If one text there starts with a quote and a later
one ends with one, a CSV reader takes all rows between them for one field, and finds no fault.
"""

import re
from collections.abc import Sequence

import numpy as np

_DIGIT, _SPACE = re.compile(r"\d"), re.compile(r"\s")


def unquoted_fields(line: str, delimiter: str) -> list[str]:
    return line.rstrip("\n").split(delimiter)


def closes_each_quote(lines: str, delimiter: str) -> bool:
    """Whether quotes open only where fields start, and no line ends within them."""
    codes = np.frombuffer(f"\n{lines}\n".encode(errors="replace"), np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    before_line_ends = quotes.searchsorted(np.flatnonzero(codes == ord("\n")))
    may_precede = list(f'\n"{delimiter}'.encode("ascii", "ignore"))  # a doubled quote opens again
    return not (before_line_ends % 2).any() and bool(
        np.isin(codes[quotes[::2] - 1], may_precede).all()
    )


def swallows_rows(lines: Sequence[str], delimiter: str, width: int, *, file_quotes: bool) -> bool:
    """Whether most further lines of this record would be rows if quotes were plain text.

    `file_quotes` says that an earlier field of the file was plainly quoted on purpose.
    """
    first, *others = (unquoted_fields(line, delimiter) for line in lines if line.strip())
    if width == 1 or not others:
        return False
    rows = [fields for fields in others if len(fields) == width]
    if delimiter == "\t":  # prose holds no tabs, except to indent
        rows = [fields for fields in rows if fields[0].strip()]
    else:
        rows = [fields for fields in rows if _resembles(fields, first)]
        if file_quotes and len(rows) == 1:  # such as a line that starts with "1,000"
            return False
    return 2 * len(rows) > len(others)


def _resembles(fields: Sequence[str], first: Sequence[str]) -> bool:
    """Prose has commas too, but a space after each, and no column of ids or labels."""
    key = -1 if first[0].lstrip().startswith('"') else 0
    return _is_spaced(fields) == _is_spaced(first) and _shape(fields[key]) == _shape(first[key])


def _is_spaced(fields: Sequence[str]) -> bool:
    return all(field.startswith(" ") or not field for field in fields[1:])


def _shape(cell: str) -> tuple[bool, bool]:
    return bool(_DIGIT.search(cell)), bool(_SPACE.search(cell.strip()))
