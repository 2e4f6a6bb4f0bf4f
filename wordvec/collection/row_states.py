"""What became of each input row that a task of `embed` read."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from wordvec.collection import marks
from wordvec.corpus.subset import is_among
from wordvec.errors import UserError
from wordvec.reading.documents import Documents, Reject
from wordvec.storage.paths import mapped

UNCHANGED, DELETED, REJECTED = -1, -2, 0
"""In the `rows` column of a scan; any other value is the number of rows that were embedded."""

SCAN = pa.schema(
    {
        "id": pa.large_string(),
        "digest": pa.uint64(),
        "rows": pa.int64(),
        "own_id": pa.bool_(),
        "version": marks.VERSION_TYPE,
    }
)


@lru_cache(maxsize=1)
def _known(path: Path) -> np.ndarray:
    return np.frombuffer(mapped(path), np.uint64)


class RowStates:
    """The rows that a task has read, numbered from 0. It holds those that are not settled yet."""

    def __init__(
        self,
        known_digests: Path,
        keep: Sequence[str],
        version_column: str | None,
        deleted_column: str | None,
    ) -> None:
        self._known, self._keep = _known(known_digests), keep
        self._version_column, self._deleted_column = version_column, deleted_column
        self._columns: dict[str, list[Any]] = {name: [] for name in SCAN.names}
        self._places: list[tuple[Path, int]] = []
        self._settled = 0
        self.rejects: list[tuple[Path, Reject]] = []
        self.range_lines = 0

    def __len__(self) -> int:
        return self._settled + len(self._places)

    def enter(self, documents: Documents, path: Path) -> list[tuple[int, int, str]]:
        """For each document that must be embedded: its row, its index in `documents`, its id."""
        self.range_lines += documents.range_lines
        for reject in documents.rejects:  # an empty row may still be a deletion or a last version
            values = {name: [value] for name, value in (reject.extra or {}).items()}
            if (
                not reject.id
                or self._add(path, [reject.line], [reject.id], [0], values)[0] != DELETED
            ):
                self.rejects.append((path, reject))
        texts = list(map(str.encode, documents.texts))
        ids = (
            list(map(xxhash.xxh3_128_hexdigest, texts)) if documents.ids is None else documents.ids
        )
        labels = zip(ids, *(documents.extra[name] for name in self._keep), strict=True)
        seeds = map(xxhash.xxh3_64_intdigest, map(str.encode, map(repr, labels)))
        digests = list(map(xxhash.xxh3_64_intdigest, texts, seeds))
        named = [index for index, id_ in enumerate(ids) if id_ is not None]
        if len(named) < len(ids):
            nameless = (line for line, id_ in zip(documents.lines, ids, strict=True) if not id_)
            self.rejects += [(path, Reject(line, "no id")) for line in nameless]

        def of_named(column: list[Any]) -> list[Any]:
            return column if len(named) == len(ids) else [column[index] for index in named]

        first, values = len(self), {n: of_named(c) for n, c in documents.extra.items()}
        lines, own_ids = of_named(documents.lines), documents.ids is not None
        names = of_named(ids)
        states = self._add(path, lines, names, of_named(digests), values, own_ids)
        waiting = np.flatnonzero(states == REJECTED).tolist()
        return [(first + at, named[at], names[at]) for at in waiting]

    def _add(
        self,
        path: Path,
        lines: list[int],
        ids: list[str],
        digests: list[int],
        values: Mapping[str, list[Any]],
        own_ids: bool = True,
    ) -> np.ndarray:
        """Returns the rows' states. One that needs embedding counts as rejected until it is."""
        states = np.where(is_among(np.array(digests, np.uint64), self._known), UNCHANGED, REJECTED)

        def read(column: str | None, mark: Callable[[Any], Any]) -> list[Any]:
            found: list[Any] = []
            try:
                found.extend(map(mark, values[column]) if column else [None] * len(ids))
            except ValueError as error:  # to drop the row would be to guess at the last version
                raise UserError(f"{path}, the row with id '{ids[len(found)]}': {error}.") from None
            return found

        states[np.array(read(self._deleted_column, marks.is_deleted), bool)] = DELETED
        versions = read(self._version_column, marks.version_of)
        added: tuple[list[Any], ...] = (
            ids,
            digests,
            states.tolist(),
            [own_ids] * len(ids),
            versions,
        )
        for name, column in zip(SCAN.names, added, strict=True):
            self._columns[name] += column
        self._places += zip(repeat(path), lines)
        return states

    def embedded(self, rows: list[int], counts: np.ndarray) -> None:
        ids, states = self._columns["id"], self._columns["rows"]
        for row, count in zip(rows, counts.tolist(), strict=True):
            states[at := row - self._settled] = count
            if not count:
                path, line = self._places[at]
                self.rejects.append((path, Reject(line, "no word that the model knows", ids[at])))

    def settle(self, stop: int) -> pa.Table:
        """Give up the rows before `stop`, none of which is still waiting to be embedded."""
        count, self._settled = stop - self._settled, stop
        table = pa.table({name: column[:count] for name, column in self._columns.items()}, SCAN)
        for column in (*self._columns.values(), self._places):
            del column[:count]
        return table
