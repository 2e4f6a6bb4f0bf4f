"""The small tables and record files that evaluation sets come in."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from wordvec.errors import UserError
from wordvec.reading.streams import read_lines
from wordvec.text.tokenizer import normalize

R = TypeVar("R", bound=BaseModel)


def read_rows(path: Path, width: int, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, without comments and empty rows.

    Fields are separated by the first of tab, semicolon and comma that gives `width` of them on
    most lines, or else by white space.
    """
    lines = [
        (n, line)
        for n, line in enumerate(read_lines(path, encoding), 1)
        if line.strip(" \t,;") and line[0] not in "#:"
    ]
    fitting = (
        d for d in "\t;," if 2 * sum(line.count(d) >= width - 1 for _, line in lines) >= len(lines)
    )
    delimiter = next(fitting, None)
    for number, line in lines:
        fields = (
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if delimiter
            else line.split()
        )
        yield number, [field.strip() for field in fields if field.strip()]


def _score(fields: list[str]) -> float | None:
    try:
        score = float(normalize(fields[2]).replace(",", "."))
    except (IndexError, ValueError):
        return None
    return score if math.isfinite(score) else None


def read_scored_pairs(path: Path, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """Rows of two names and a number, below any title and one header."""
    rows = list(read_rows(path, 3, encoding))
    first = next((at for at, (_, fields) in enumerate(rows) if _score(fields) is not None), None)
    if first is None:
        raise UserError(f"{path} has no line with two names and then a score.")
    # The header is as wide as the rows, and what follows it is a row, if perhaps a broken one.
    below = (at + 1 for at in range(first) if len(rows[at][1]) == len(rows[first][1]))
    pairs = []
    for number, fields in rows[next(below, first) :]:
        if (score := _score(fields)) is None:
            raise UserError(f"{path}, line {number}: expected two names and a score.")
        pairs.append((fields[0], fields[1], score))
    return pairs


def read_records(path: Path, kind: type[R], encoding: str | None) -> list[R]:
    records = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            if line.strip():
                records.append(kind.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{key}: " for key in first["loc"])
            raise UserError(f"{path}, line {number}: {where}{first['msg']}.") from None
    if not records:
        raise UserError(f"{path} is empty.")
    return records
