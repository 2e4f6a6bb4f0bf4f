"""Comparing what the input holds now with what the collection holds: ids only, never vectors.

Ids are compared one hash partition at a time, so memory holds a few bytes for each document.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.collection.row_states import DELETED, REJECTED, UNCHANGED
from wordvec.corpus.windows import spread
from wordvec.errors import UserError
from wordvec.storage.partitions import MOST_PARTITIONS, partitions
from wordvec.storage.tables import count_rows, read_batches, table_writer

INDEX = pa.schema({"id": pa.large_string(), "digest": pa.uint64(), "rows": pa.int64()})

_CHANGES = pa.schema({"id": pa.string(), "part": pa.int32(), "change": pa.string()})
_PARTITION_ROWS = 500_000
_NAMED_DUPLICATES = 10


@dataclass(frozen=True)
class Side:
    """The old index, or the scans of the input."""

    files: Sequence[Path]
    schema: pa.Schema
    kept: np.ndarray
    """For each document, whether its stored rows belong to the new generation."""

    @classmethod
    def of(cls, files: Sequence[Path], schema: pa.Schema) -> "Side":
        return cls(files, schema, np.zeros(sum(map(count_rows, files)), bool))

    def batches(self) -> Iterator[pa.Table]:
        """With each document's `number`."""
        first = 0
        for table in read_batches(self.files):
            yield table.append_column("number", [np.arange(first, first := first + len(table))])

    def partitions(self, count: int) -> Iterator[pa.Table]:
        schema = self.schema.append(pa.field("number", pa.int64()))
        return partitions(self.batches(), schema, "id", count)


def reconcile(
    old: Side, new: Side, changes: Path, row_key: Sequence[str], *, versioned: bool
) -> Counter[str]:
    """Fill in what each side keeps, write the upserts and deletes, and count."""
    count = min(MOST_PARTITIONS, 1 + (len(old.kept) + len(new.kept)) // _PARTITION_ROWS)
    counts, columns = Counter[str](), [*row_key, "change"]
    with table_writer(changes, pa.schema(map(_CHANGES.field, columns))) as writer:
        for before, now in zip(old.partitions(count), new.partitions(count), strict=True):
            old_kept, new_kept, listed = _compare(before, now, counts, versioned=versioned)
            old.kept[before["number"].to_numpy()] = old_kept
            new.kept[now["number"].to_numpy()] = new_kept
            writer.write_table(listed.select(columns))
    return counts


def write_index(path: Path, *sides: Side) -> list[np.ndarray]:
    """The documents that are kept. Returns, for each side, which of its stored rows are."""
    wanted = []
    with table_writer(path, INDEX) as writer:
        for side in sides:
            rows = [np.zeros(0, bool)]
            for table in side.batches():
                kept = side.kept[table["number"].to_numpy()]
                writer.write_table(table.select(INDEX.names).filter(kept))
                rows.append(np.repeat(kept, np.maximum(0, table["rows"].to_numpy())))
            wanted.append(np.concatenate(rows))
    return wanted


def _winners(
    scan: pa.Table, codes: np.ndarray, *, versioned: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows stand for their id, and which of the others merely repeat that row."""
    winners, repeats = np.ones(len(scan), bool), np.zeros(len(scan), bool)
    contested = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(contested):
        return winners, repeats
    rows = scan.take(contested)
    ranks = (
        pc.rank(rows["version"].combine_chunks(), tiebreaker="dense").to_numpy().astype(np.int64)
    )
    contents = np.where(rows["rows"].to_numpy() == DELETED, 0, rows["digest"].to_numpy())
    order = np.lexsort((contents, -ranks, codes[contested]))
    first = np.diff(codes[contested][order], prepend=-1) > 0
    winner = order[np.flatnonzero(first)[np.cumsum(first) - 1]]
    tied, own_id = ranks[order] == ranks[winner], rows["own_id"].to_numpy()[order]
    clash = ~first & own_id & (tied & (contents[order] != contents[winner]) if versioned else True)
    if clash.any():
        ids = rows["id"].take(order[clash]).unique()
        named = ", ".join(map(repr, ids[:_NAMED_DUPLICATES].to_pylist()))
        remedy = (
            "their latest versions differ"
            if versioned
            else "give --version-column to say which is the latest"
        )
        raise UserError(f"duplicate ids such as {named}; {remedy}.")
    winners[contested[order]] = first
    repeats[contested[order]] = ~first & tied
    return winners, repeats


def _listed(ids: pa.ChunkedArray, first: np.ndarray, stop: np.ndarray, change: str) -> pa.Table:
    """The rows `first:stop` of each document."""
    lengths = np.maximum(0, stop - first)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    parts = spread(first, lengths).astype(np.int32)
    return pa.table(
        {
            "id": ids.take(owners).cast(pa.string()),
            "part": parts,
            "change": pa.repeat(change, len(owners)),
        }
    )


def _compare(
    old: pa.Table, scan: pa.Table, counts: Counter[str], *, versioned: bool
) -> tuple[np.ndarray, np.ndarray, pa.Table]:
    """Which old documents stay, which scanned ones are used, and the changes. Adds to `counts`."""
    encoded = pa.chunked_array(old["id"].chunks + scan["id"].chunks, pa.large_string())
    codes = encoded.combine_chunks().dictionary_encode().indices.to_numpy()
    old_codes, new_codes = codes[: len(old)], codes[len(old) :]
    winners, repeats = _winners(scan, new_codes, versioned=versioned)
    state, old_rows = scan["rows"].to_numpy(), old["rows"].to_numpy()
    fresh, unchanged = winners & (state > 0), winners & (state == UNCHANGED)

    rows_now = np.zeros(len(codes), np.int64)  # by code; -1 for an unchanged document
    rows_now[new_codes[fresh | unchanged]] = state[fresh | unchanged]
    old_kept = rows_now[old_codes] == UNCHANGED
    upserts = _listed(scan["id"], np.zeros(len(scan), np.int64), state * fresh, "upsert")
    deletes = _listed(
        old["id"], np.where(old_kept, old_rows, rows_now[old_codes]), old_rows, "delete"
    )
    masks = {
        "read": state != REJECTED,
        "embedded": fresh,
        "unchanged": unchanged,
        "repeats": repeats & (state != REJECTED),
        "superseded": ~winners & ~repeats & (state != REJECTED),
        "marked_deleted": winners & (state == DELETED),
        "documents_deleted": rows_now[old_codes] == 0,
    }
    counts.update({name: int(mask.sum()) for name, mask in masks.items()})
    counts.update(
        documents=int(old_kept.sum() + fresh.sum()),
        rows=int(old_rows[old_kept].sum()) + len(upserts),
        upserts=len(upserts),
        deletes=len(deletes),
    )
    return old_kept, fresh, pa.concat_tables([upserts, deletes])
