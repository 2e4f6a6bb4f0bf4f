"""The values of `--version-column` and `--deleted-column`, however a file spells them."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa

VERSION_TYPE = pa.decimal128(38, 9)

_YEAR_FIRST = re.compile(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?: (\d\d?)(?=:))?")
"""As in 2026/3/14 8:05, which is how a Chinese spreadsheet saves a date."""

_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "", "none", "null", "nan"], False),
}


def is_deleted(value: Any) -> bool:
    """True, or the date of the deletion. Raises `ValueError` for anything unclear."""
    truth = _TRUTH.get(str(value).strip().lower())
    if truth is None:
        try:
            _moment(value)
        except ValueError:
            raise ValueError(
                f"the deleted column holds {value!r}, not true, false or a date"
            ) from None
    return truth is not False


def _padded(date: re.Match[str]) -> str:
    year, month, day, hour = date.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f" {hour:0>2}" if hour else "")


def _moment(value: Any) -> datetime:
    moment = value
    if not isinstance(moment, datetime):
        moment = datetime.fromisoformat(_YEAR_FIRST.sub(_padded, str(value).strip()))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def version_of(value: Any) -> Decimal:
    """A number that orders versions: the value itself, or a date's seconds since 1970."""
    try:
        if not isinstance(value, date):
            number = Decimal(str(value))
            if number.is_finite() and abs(number) < 10**19:
                return round(number, 9)
    except InvalidOperation:
        pass
    try:
        return (
            Decimal((_moment(value) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1))
            / 10**6
        )
    except ValueError:
        raise ValueError(
            f"the version column holds {value!r}, not a number or a date like 2026-03-14"
        ) from None
