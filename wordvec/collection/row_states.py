"""What became of each input row that a task of `embed` read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import compress, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.collection import marks
from wordvec.collection.ids import digests_of, ids_of
from wordvec.corpus.subset import is_among
from wordvec.errors import UserError
from wordvec.reading.batch import Documents, Reject
from wordvec.reading.rejects import TaskRejects


class State(IntEnum):
    REJECTED = 0
    DELETED = 1
    KNOWN = 2
    """Its rows are stored already: in the collection, or by a task of a run that failed."""
    EMBEDDED = 3


SCAN = pa.schema(
    {
        "id": pa.large_string(),
        "digest": pa.uint64(),
        "state": pa.int8(),
        "rows": pa.int64(),  # how many the task embedded for it
        "hashed": pa.bool_(),  # whether the id is a hash of the text
        "version": marks.VERSION_TYPE,
    }
)


@dataclass(frozen=True)
class RowRules:
    """What gives a row its id, its digest and its version."""

    keep: tuple[str, ...]
    version_column: str | None
    deleted_column: str | None
    keeps_hashes: bool


class _Entries(NamedTuple):
    """Rows that have ids, column by column."""

    lines: list[int]
    ids: list[str]
    digests: list[int]
    hashed: list[bool]
    extra: Mapping[str, list[Any]]


class RowStates:
    """The rows that a task has read, numbered from 0. It holds those that are not settled yet."""

    def __init__(self, known_digests: np.ndarray, rules: RowRules) -> None:
        self._known, self._rules = known_digests, rules
        self._columns: dict[str, list[Any]] = {name: [] for name in SCAN.names}
        self._origins: list[tuple[Path, int]] = []
        self._settled = 0
        self.rejects = TaskRejects()

    def __len__(self) -> int:
        return self._settled + len(self._origins)

    def enter(self, documents: Documents, path: Path) -> list[tuple[int, int, str]]:
        """For each document that must be embedded: its row, its place in `documents`, its id."""
        self.rejects.range_lines += documents.range_lines
        self._enter_rejects(documents, path)
        ids, hashed = ids_of(documents, keeps_hashes=self._rules.keeps_hashes)
        has_id = [id_ is not None for id_ in ids]
        if not all(has_id):
            nameless = compress(documents.lines, [not has for has in has_id])
            self.rejects.add(path, [Reject(line, "no id") for line in nameless])
        entries = _Entries(
            lines=list(compress(documents.lines, has_id)),
            ids=[id_ for id_ in ids if id_ is not None],
            digests=list(compress(digests_of(documents, ids, self._rules.keep), has_id)),
            hashed=list(compress(hashed, has_id)),
            extra={
                name: list(compress(values, has_id)) for name, values in documents.extra.items()
            },
        )
        first_row, places = len(self), list(compress(range(len(ids)), has_id))
        waiting = np.flatnonzero(self._add(path, entries) == State.REJECTED).tolist()
        return [(first_row + at, places[at], entries.ids[at]) for at in waiting]

    def _enter_rejects(self, documents: Documents, path: Path) -> None:
        """A row without usable text may still be a deletion, or its document's last version."""
        ignores_ids = self._rules.keeps_hashes and not documents.has_id_column
        for reject in documents.rejects:
            if reject.id and not ignores_ids:
                values = reject.extra or {}
                extra = {name: [values.get(name)] for name in documents.extra}
                (state,) = self._add(
                    path, _Entries([reject.line], [reject.id], [0], [False], extra)
                )
                if state == State.DELETED:
                    continue
            self.rejects.add(path, [reject])

    def _add(self, path: Path, entries: _Entries) -> np.ndarray:
        """Returns the rows' states. One that needs embedding counts as rejected until it is."""
        is_known = is_among(np.array(entries.digests, np.uint64), self._known)
        states = np.where(is_known, State.KNOWN, State.REJECTED)
        is_deleted = _read_marks(path, entries, self._rules.deleted_column, marks.is_deleted)
        states[np.array(is_deleted, bool)] = State.DELETED
        versions = _read_marks(path, entries, self._rules.version_column, marks.version_of)
        self._columns["id"] += entries.ids
        self._columns["digest"] += entries.digests
        self._columns["state"] += states.tolist()
        self._columns["rows"] += [0] * len(states)
        self._columns["hashed"] += entries.hashed
        self._columns["version"] += versions
        self._origins += zip(repeat(path), entries.lines)
        return states

    def embedded(self, rows: list[int], counts: np.ndarray) -> None:
        """Note how many vectors each of these rows gave."""
        ids, states, stored = (self._columns[name] for name in ("id", "state", "rows"))
        embedded = int(State.EMBEDDED)
        for row, count in zip(rows, counts.tolist(), strict=True):
            at = row - self._settled
            if count:
                states[at], stored[at] = embedded, count
            else:
                path, line = self._origins[at]
                self.rejects.add(path, [Reject(line, "no word to embed", ids[at])])

    def settle(self, stop: int) -> pa.Table:
        """Give up the rows before `stop`, none of which is still waiting to be embedded."""
        count = stop - self._settled
        table = pa.table({name: column[:count] for name, column in self._columns.items()}, SCAN)
        for column in (*self._columns.values(), self._origins):
            del column[:count]
        self._settled = stop
        return table


def _read_marks(
    path: Path, entries: _Entries, column: str | None, read: Callable[[Any], Any]
) -> list[Any]:
    if column is None:
        return [None] * len(entries.ids)
    found = []
    for id_, value in zip(entries.ids, entries.extra[column], strict=True):
        try:
            found.append(read(value))
        except ValueError as error:  # to drop the row would be to guess at the last version
            raise UserError(f"{path}, the row with id '{id_}': {error}.") from None
    return found
