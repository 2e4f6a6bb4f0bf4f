"""Matching the columns that a user asked for with those that a file has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wordvec.errors import UserError
from wordvec.reading.settings import ReadSettings
from wordvec.reading.undecodable import require_decoded

Keys = tuple[str, ...]
"""The way to a value inside nested objects."""


class NoColumnError(UserError):
    """A table lacks a column that was asked for."""


def _plain(name: str) -> str:
    return name.strip().lower()


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """The column of that name, or else the only one that differs in case and outer spaces."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _plain(name) == _plain(wanted)]
    return alike[0] if len(alike) == 1 else None


def optional_id_columns(names: Iterable[str]) -> list[str]:
    """Where a row of a file without an id column may have an id all the same, the best first.

    `_id` is MongoDB's and BEIR's key. In JSON, `id` may first occur far down the file.
    """
    names = sorted(names)
    return [name for wanted in ("id", "_id") for name in names if _plain(name) == wanted]


@dataclass(frozen=True)
class Columns:
    """The file's own names for the columns in use."""

    text: tuple[str, ...]
    id: str | None
    extra: dict[str, str]
    """By the name that the user gave."""
    nested: dict[str, Keys] = field(default_factory=dict)
    """For each of those that lies inside another column, its keys."""

    @property
    def all(self) -> list[str]:
        ids = [self.id] if self.id else []
        return list(dict.fromkeys([*self.text, *ids, *self.extra.values()]))


def match_columns(
    path: Path,
    found: Iterable[str],
    settings: ReadSettings,
    extra: Sequence[str],
    nested: Iterable[Keys] = (),
) -> Columns:
    """A nested value is named by its keys, with dots between. A column of that name comes first."""
    names, dotted = list(found), dict[str, Keys]()

    def required(wanted: str, flag: str) -> str:
        name = find_column(wanted, names)
        if name is None:
            if not dotted:
                dotted.update((".".join(keys), keys) for keys in nested)
            name = find_column(wanted, list(dotted))
        if name is None:
            require_decoded(path, settings.encoding, "".join(names))
            listed = ", ".join(f"'{name[:40]}'" for name in [*names, *dotted][:30])
            raise NoColumnError(f"{path} has no column '{wanted}' ({flag}). Its columns: {listed}.")
        return name

    wanted_id = settings.id_column
    columns = Columns(
        text=tuple(required(name, "--text-column") for name in settings.text_column),
        id=required(wanted_id, "--id-column") if wanted_id else find_column("id", names),
        extra={name: required(name, "besides the text") for name in extra},
    )
    for name in columns.all:
        if names.count(name) > 1:
            raise UserError(f"{path} has several columns named '{name}'; rename all but one.")
    return replace(columns, nested={n: dotted[n] for n in columns.all if n not in names})
