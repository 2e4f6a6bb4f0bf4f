"""The base of all settings: one frozen record gives the YAML keys, the flags and their docs."""

import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from wordvec.errors import UserError, suggestion


def _listed(value: Any) -> Any:
    return (value,) if isinstance(value, str | int | float) else value


Strings = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list of strings, which may be written as a single one."""


def checked_name(name: str) -> str:
    """What a workflow or a registered model may be called."""
    if not re.fullmatch(r"\w[\w.\-]*", name):
        raise UserError(f"a name holds letters, digits, dots, dashes and underscores, not {name!r}")
    return name


def first_fault(error: ValidationError) -> str:
    """In one line: where it is, and what is wrong."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] not in {"value_error", "missing"}:
        message += f", not {reprlib.repr(first['input'])}"
    return f"{where}: {message}" if where else message


class Settings(BaseModel):
    """Checked when built. The line of text under each field is its help."""

    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return {} if values is None else values
        # A key may be spelt like its flag: min-count for min_count.
        values = {str(key).replace("-", "_"): value for key, value in values.items()}
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting '{key}'. {suggestion(key, cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Build from a user's values; the first mistake becomes a `UserError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(first_fault(error)) from None
