"""Telling apart the kinds of data that the functions take."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from wordvec.collection.kept import column_of
from wordvec.corpus.memory import is_missing
from wordvec.errors import UserError, suggestion
from wordvec.storage.tables import write_table

_ROWS_AT_ONCE = 20_000
_LIKE_A_PATH = re.compile(
    r"s3://.*|\S+\.(txt|md|jsonl?|[ct]sv|parquet|html?|pdf|docx)(\.(gz|bz2|xz|zst))?"
)
"""A missing file or a glob must not be trained on as if it were a text."""


def paths_in(data: object) -> list[str] | None:
    """A string is a path. Strings in a list are texts, unless each of them names a file."""
    if isinstance(data, str):
        if "\n" in data or (" " in data and "/" not in data and not _names_a_file(data)):
            raise TypeError("one string stands for a path, and there is none; give texts in a list")
        return [data]
    if _is_path(data):
        return [str(data)]
    if isinstance(data, list | tuple) and data and all(map(_names_a_file, data)):
        return list(map(str, data))
    return None


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or type(value).__module__.startswith(("upath", "wordvec"))


def _names_a_file(value: object) -> bool:
    if isinstance(value, str):
        return bool(_LIKE_A_PATH.fullmatch(value)) or os.path.exists(os.path.expanduser(value))
    return _is_path(value)


def _is_pandas(data: object, kind: str) -> bool:
    return any(c.__name__ == kind and c.__module__.startswith("pandas") for c in type(data).__mro__)


def items_of(data: Any) -> Iterator[Any]:
    """As Python's own values. The items of a table are its rows, as dicts."""
    if _is_pandas(data, "DataFrame"):
        for first in range(0, len(data), _ROWS_AT_ONCE):
            yield from data.iloc[first : first + _ROWS_AT_ONCE].to_dict("records")
    elif isinstance(data, pa.Array | pa.ChunkedArray | pa.Table | pa.RecordBatch):
        for first in range(0, len(data), _ROWS_AT_ONCE):
            yield from data.slice(first, _ROWS_AT_ONCE).to_pylist()
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        yield from data.values() if isinstance(data, Mapping) else data
    else:
        raise TypeError(f"the data must be documents or paths, not a {type(data).__name__}")


def peek(items: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item, and all of them."""
    first = list(islice(items, 1))
    if not first:
        raise UserError("the input is empty; if it is a generator, it may have been used up.")
    return first[0], chain(first, items)


def documents_of(data: object, columns: Sequence[str]) -> Iterator[Any]:
    """Texts or lists of tokens. Missing values are left out."""
    first, items = peek(filterfalse(is_missing, items_of(data)))
    if not isinstance(first, Mapping):
        return items
    for column in columns:
        if column not in first:
            raise UserError(
                f"there is no column '{column}' (text_column). {suggestion(column, first)}"
            )
    cells = ([row.get(column) for column in columns] for row in items)
    filled = filter(None, (list(filterfalse(is_missing, row)) for row in cells))
    return (row[0] if len(row) == 1 else "\n\n".join(row) for row in filled)


def rows_of(data: Any) -> Iterator[Mapping[str, Any]]:
    """A text's id is its key in a dict, its index in a Series, or else its position."""
    has_keys = isinstance(data, Mapping) or _is_pandas(data, "Series")
    for id_, item in data.items() if has_keys else enumerate(items_of(data)):
        if isinstance(item, Mapping):
            yield {"id": id_} | dict(item) if has_keys else item
        elif isinstance(item, str) or is_missing(item):
            yield {"id": str(id_), "text": item}
        else:
            raise TypeError(
                "embed takes texts or rows; join a list of tokens with ' '.join(tokens)"
            )


def write_rows(rows: Iterator[Mapping[str, Any]], folder: Path) -> None:
    """As Parquet files, so that they are read by the same rules as a user's own."""
    rows = peek(rows)[1]
    for number, batch in enumerate(iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])):
        names = dict.fromkeys(name for row in batch for name in row)
        cells = {name: [row.get(name) for row in batch] for name in names}
        table = pa.table({str(name): column_of(values) for name, values in cells.items()})
        write_table(folder / f"{number:08d}.parquet", table)
