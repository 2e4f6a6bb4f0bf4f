"""The header and rows of CSV and TSV files, each row with the line on which it starts."""

import csv
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from wordvec.reading.columns import find_column

_HEADER_LINES = 20
_DELIMITERS = ",;\t|"

Row = tuple[int, list[str] | str]
"""A line number, and the fields or else what is wrong with them."""


def read_delimited(
    lines: Iterator[str], delimiter: str, wanted: Sequence[str]
) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows below it.

    Spreadsheets put titles above the header and use other delimiters, so the header is the
    first line that names the wanted columns. Failing that, it is the first line with any text.
    """
    csv.field_size_limit(sys.maxsize)
    head = list(islice(lines, _HEADER_LINES))
    candidates = [
        (number, used, next(csv.reader([line], delimiter=used, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        if line.strip()
        for used in sorted(dict.fromkeys(delimiter + _DELIMITERS), key=line.count, reverse=True)
    ]
    if not candidates:
        return [], iter(())
    named = (c for c in candidates if all(find_column(name, c[2]) for name in wanted))
    number, delimiter, header = next(named, candidates[0])
    return header, _rows(chain(head[number:], lines), delimiter, number + 1, len(header))


def _rows(lines: Iterator[str], delimiter: str, number: int, width: int) -> Iterator[Row]:
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(lines, "")):
            taken.append(line)
            yield line

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)

    reader = new_reader()
    while True:
        fields: list[str] | None
        try:
            fields = next(reader)
        except StopIteration:
            return
        except csv.Error:
            fields = None
        if fields is None or (len(taken) > 1 and len(fields) != width):
            # A stray quote must not swallow the rows below it. TSV files often quote nothing.
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = new_reader()
            fields = taken[0].rstrip("\n").split("\t") if delimiter == "\t" else None
        if fields is None:
            yield number, "a quote is not closed or not doubled"
        elif len(fields) > width and "".join(fields[width:]).strip():
            yield number, f"{len(fields)} fields under a header of {width}"
        elif any(fields):
            yield number, fields
        number += len(taken)
        taken.clear()
