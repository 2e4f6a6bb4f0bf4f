"""Choosing rows by their columns, and the values that there are to choose from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.windows import offsets_of
from wordvec.errors import UserError, suggestion

Where = Mapping[str, Any]
"""For some columns, the value that a row must have, or a list of which it must have one."""

_MOST_CHOICES = 100
_LONGEST_CHOICE = 80
_FIRST_ROWS = 2000


def allowed_rows(columns: pa.Table, where: Where | None) -> np.ndarray | None:
    """Whether each row passes. `None` if there is no condition."""
    allowed = None
    for name, wanted in (where or {}).items():
        if name not in columns.column_names:
            advice = suggestion(name, columns.column_names)
            raise UserError(f"there is no column '{name}'; `embed --keep` stores one. {advice}")
        values = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        passes = _has_one_of(columns[name], values, name)
        allowed = passes if allowed is None else allowed & passes
    return allowed


def _has_one_of(column: pa.ChunkedArray, values: list[Any], name: str) -> np.ndarray:
    """A row whose value is a list passes if any item does."""
    if pa.types.is_list(column.type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        passed = offsets_of(_has_one_of(pc.list_flatten(column), values, name))
        return np.diff(passed[offsets_of(lengths)]) > 0
    if pa.types.is_nested(column.type):
        raise UserError(f"the column '{name}' holds objects; keep a field, such as {name}.FIELD.")
    if pa.types.is_null(column.type):
        return np.full(len(column), None in values)
    wanted = pa.array([_typed(value, column.type, name) for value in values], column.type)
    return np.asarray(pc.is_in(column, value_set=wanted).to_numpy(), bool)


def _typed(value: Any, type_: pa.DataType, name: str) -> Any:
    """A command line gives every value as text."""
    try:
        return pa.array([value]).cast(type_)[0].as_py()
    except (pa.ArrowException, OverflowError, UnicodeError):
        raise UserError(f"the column '{name}' has the type {type_}; {value!r} is none.") from None


def choices_of(column: pa.ChunkedArray) -> list[str]:
    """A column's values as text, if they are few and short enough to pick from a list."""
    if pa.types.is_list(column.type):
        column = pc.list_flatten(column)
    if pa.types.is_nested(column.type) or column.type in {pa.null(), pa.binary()}:
        return []
    for some in (column[:_FIRST_ROWS], column):  # the first rows rule most columns out
        values = pc.unique(some).drop_null()
        if len(values) > _MOST_CHOICES:
            return []
    texts = list(filter(None, values.sort().cast(pa.string()).to_pylist()))
    return texts if len(texts) > 1 and max(map(len, texts)) <= _LONGEST_CHOICE else []
