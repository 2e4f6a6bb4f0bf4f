"""From the rows of a table, in whatever format, to documents."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

from wordvec.reading.batch import Documents, Reject
from wordvec.reading.columns import Columns, Keys, optional_id_columns
from wordvec.reading.undecodable import MARK, MARKING, UNDECODABLE

Row = Mapping[str, Any]
NumberedRow = tuple[int, Row | str]
"""A line number, and the values or else why the line cannot be read."""


def cell_text(value: Any) -> str:
    """A value as text: a missing one is empty, and a list or an object is its JSON."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes a missing value as NaN
        return ""
    if isinstance(value, bytes):
        return value.decode(errors=MARKING)
    if isinstance(value, float) and value.is_integer():  # a column of integers with gaps
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return str(value)


def _id_text(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        ((name, inner),) = value.items()
        if name.startswith("$"):  # MongoDB exports an id as {"$oid": "..."}
            return _id_text(inner)
    if isinstance(value, list | dict) and not value:
        return ""
    text = cell_text(value)
    if isinstance(value, bytes) and MARK in text:  # such as a UUID's sixteen bytes
        return value.hex()
    return text


def _ids(rows: Sequence[Row], column: str) -> list[str | None]:
    cells = [row.get(column) for row in rows]
    return [(cell if type(cell) is str else _id_text(cell)).strip() or None for cell in cells]


def _optional_ids(rows: Sequence[Row]) -> list[str | None] | None:
    ids = None
    for column in optional_id_columns(set().union(*rows)):
        found = _ids(rows, column)
        ids = found if ids is None else [a or b for a, b in zip(ids, found, strict=True)]
    return ids


def _texts(rows: Sequence[Row], columns: Sequence[str]) -> list[str | None]:
    """Each row's text columns as paragraphs; `None` where one holds a list or an object."""

    def plain(cell: Any) -> str | None:
        return None if isinstance(cell, list | dict) else cell_text(cell)

    def texts_in(column: str) -> list[str | None]:
        cells = [row.get(column) for row in rows]
        return [cell if type(cell) is str else plain(cell) for cell in cells]

    if len(columns) == 1:
        return texts_in(columns[0])
    return [
        None if None in paragraphs else "\n\n".join(filter(None, paragraphs))
        for paragraphs in zip(*map(texts_in, columns), strict=True)
    ]


def _inside(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _marked_rows(values: Sequence[Any]) -> list[int]:
    """The places of the values that hold undecodable bytes."""
    return [
        at
        for at, value in enumerate(values)
        if isinstance(value, str | list | dict) and MARK in str(value)
    ]


def documents_of(numbered: Iterable[NumberedRow], columns: Columns) -> Documents:
    numbered = list(numbered)
    rejects = [Reject(line, row) for line, row in numbered if isinstance(row, str)]
    lines = [line for line, row in numbered if not isinstance(row, str)]
    rows = [row for _, row in numbered if not isinstance(row, str)]
    return documents_of_rows(rows, lines, columns, rejects)


def documents_of_rows(
    rows: Sequence[Row], lines: Sequence[int], columns: Columns, unreadable: Sequence[Reject] = ()
) -> Documents:
    """Column by column, which is quicker than row by row."""
    rejects = list(unreadable)
    if columns.nested:
        rows = [{**row, **{n: _inside(row, k) for n, k in columns.nested.items()}} for row in rows]
    texts = _texts(rows, columns.text)
    ids = _ids(rows, columns.id) if columns.id else _optional_ids(rows)
    extra = {name: [row.get(column) for row in rows] for name, column in columns.extra.items()}

    reasons: dict[int, str] = {}
    for at, text in enumerate(texts):
        if text is None:
            reasons[at] = "the text is a list or an object"
        elif not text or text.isspace():
            reasons[at] = "no text"
        elif MARK in text:
            reasons[at] = UNDECODABLE
    for values in extra.values():
        reasons |= dict.fromkeys(_marked_rows(values), UNDECODABLE)
    if ids and MARK in "".join(filter(None, ids)):
        for at in _marked_rows(ids):
            reasons[at], ids[at] = UNDECODABLE, None

    usable = [True] * len(rows)
    for at, reason in reasons.items():
        usable[at] = False
        own_values = {name: values[at] for name, values in extra.items()}
        rejects.append(Reject(lines[at], reason, ids[at] if ids else None, own_values))
    return Documents(
        texts=[text for text in compress(texts, usable) if text is not None],
        lines=list(compress(lines, usable)),
        ids=None if ids is None else list(compress(ids, usable)),
        extra={name: list(compress(values, usable)) for name, values in extra.items()},
        rejects=sorted(rejects, key=lambda reject: reject.line),
        has_id_column=columns.id is not None,
    )
