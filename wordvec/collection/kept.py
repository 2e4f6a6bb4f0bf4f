"""The types of the columns that `--keep` stores. JSON lets one name hold values of any kind."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from wordvec.errors import UserError
from wordvec.reading.cells import cell_text


def column_of(values: list[Any]) -> pa.Array:
    """Values that share no type are stored as text."""
    try:
        column = pa.array(values, from_pandas=True)
        if pa.types.is_nested(column.type):
            column = pa.array(list(map(_without_empty_objects, values)), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)
    return column


def _without_empty_objects(value: Any) -> Any:
    """Parquet cannot store an object with no fields, so it becomes a missing value."""
    if isinstance(value, dict):
        return {name: _without_empty_objects(item) for name, item in value.items()} or None
    if isinstance(value, list):
        return list(map(_without_empty_objects, value))
    return value


def _as_text(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else cell_text(value) for value in values], pa.string())


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """For each column, a type that holds its values in all these tables; failing that, text."""

    def common_type(name: str) -> pa.DataType:
        alone = [pa.schema([schema.field(name)]) for schema in schemas]
        try:
            return pa.unify_schemas(alone, promote_options="permissive").field(name).type
        except pa.ArrowException:
            return pa.string()

    return pa.schema({name: common_type(name) for name in schemas[0].names})


def with_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A table's rows under a schema from `common_schema`."""
    columns = []
    for name, wanted in zip(schema.names, schema.types, strict=True):
        column = table[name]
        if wanted == pa.string() and column.type != wanted:
            column = _as_text(column.to_pylist())
        try:
            columns.append(column.cast(wanted))
        except pa.ArrowException as error:
            raise UserError(
                f"the column '{name}' (--keep) holds values that do not fit one type ({error}). "
                "Write them as strings."
            ) from None
    return pa.table(columns, schema=schema)
