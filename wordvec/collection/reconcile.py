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

from wordvec.collection.row_states import SCAN, State
from wordvec.corpus.windows import spread
from wordvec.errors import DamagedError, UserError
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
            yield table.append_column("number", [np.arange(first, first + len(table))])
            first += len(table)

    def partitions(self, count: int) -> Iterator[pa.Table]:
        schema = self.schema.append(pa.field("number", pa.int64()))
        return partitions(self.batches(), schema, "id", count)


@dataclass(frozen=True)
class Comparison:
    row_key: Sequence[str]
    versioned: bool
    """Whether a version column says which of the rows with one id is the document."""
    same_space: bool
    """Whether the old side's rows can be kept at all."""
    input_rows: int
    """The first rows of the new side. The rest only lend their vectors."""


def reconcile(old: Side, new: Side, comparison: Comparison, changes: Path) -> Counter[str]:
    """Fill in what each side keeps, write the upserts and deletes, and count."""
    count = _partition_count(old, new)
    counts, schema = Counter[str](), _changes_schema(comparison.row_key)
    with table_writer(changes, schema) as writer:
        for before, now in zip(old.partitions(count), new.partitions(count), strict=True):
            old_kept, new_kept, listed = _compare(before, now, comparison, counts)
            old.kept[before["number"].to_numpy()] = old_kept
            new.kept[now["number"].to_numpy()] = new_kept
            writer.write_table(listed.select(schema.names))
    return counts


def mark_current(side: Side, *, versioned: bool) -> None:
    """Let a side of scans keep the rows that are neither deleted nor superseded."""
    for scan in side.partitions(_partition_count(side)):
        codes = scan["id"].combine_chunks().dictionary_encode().indices.to_numpy()
        winners, _ = _winners(scan, codes, versioned=versioned)
        is_document = scan["state"].to_numpy() == State.EMBEDDED
        side.kept[scan["number"].to_numpy()] = winners & is_document


def _partition_count(*sides: Side) -> int:
    return min(MOST_PARTITIONS, 1 + sum(len(side.kept) for side in sides) // _PARTITION_ROWS)


def _changes_schema(row_key: Sequence[str]) -> pa.Schema:
    return pa.schema(map(_CHANGES.field, [*row_key, "change"]))


def list_every_row(changes: Path, index: Path, row_key: Sequence[str]) -> None:
    """Rewrite a list of changes so that its upserts are all rows of the index."""
    schema = _changes_schema(row_key)
    with table_writer(changes, schema) as writer:
        for table in read_batches([index]):
            rows = table["rows"].to_numpy()
            upserts = _listed(table["id"], np.zeros_like(rows), rows, "upsert")
            writer.write_table(upserts.select(schema.names))
        for table in read_batches([changes]):
            writer.write_table(table.filter(pc.equal(table["change"], "delete")))


def write_index(path: Path, *sides: Side) -> list[np.ndarray]:
    """The documents that are kept. Returns, for each side, which of its stored rows are."""
    wanted = []
    with table_writer(path, INDEX) as writer:
        for side in sides:
            rows = [np.zeros(0, bool)]
            for table in side.batches():
                kept = side.kept[table["number"].to_numpy()]
                writer.write_table(table.select(INDEX.names).filter(kept))
                rows.append(np.repeat(kept, table["rows"].to_numpy()))
            wanted.append(np.concatenate(rows))
    return wanted


def write_as_scan(path: Path, index: Path) -> None:
    """An index, as if a task had just embedded all its documents."""
    with table_writer(path, SCAN) as writer:
        for table in read_batches([index]):
            constants = {"state": int(State.EMBEDDED), "hashed": False, "version": None}
            for name, value in constants.items():
                column = pa.repeat(pa.scalar(value, SCAN.field(name).type), len(table))
                table = table.append_column(name, column)
            writer.write_table(table.select(SCAN.names))


def _winners(
    scan: pa.Table, codes: np.ndarray, *, versioned: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows stand for their id, and which of the others merely repeat that row."""
    winners, repeats = np.ones(len(scan), bool), np.zeros(len(scan), bool)
    contested = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(contested):
        return winners, repeats
    rows = scan.take(contested)
    versions = pc.rank(rows["version"].combine_chunks(), tiebreaker="dense")
    ranks = versions.to_numpy().astype(np.int64)
    contents = np.where(rows["state"].to_numpy() == State.DELETED, 0, rows["digest"].to_numpy())

    # In this order each id's rows lie together, with its latest version first.
    order = np.lexsort((contents, -ranks, codes[contested]))
    first = np.diff(codes[contested][order], prepend=-1) > 0
    winner = order[np.flatnonzero(first)[np.cumsum(first) - 1]]
    tied = ranks[order] == ranks[winner]
    clash = ~first & ~rows["hashed"].to_numpy()[order]
    if versioned:
        clash &= tied & (contents[order] != contents[winner])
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


def _holders(scans: pa.Table, digests: np.ndarray) -> np.ndarray:
    """For each digest, a row of the scans that embedded that very document."""
    embedded = np.flatnonzero(scans["state"].to_numpy() == State.EMBEDDED)
    found = pc.index_in(digests, pa.array(scans["digest"].to_numpy()[embedded]))
    if found.null_count:
        raise DamagedError(
            "vectors that an earlier run left in the output's `work-` folder are gone. Delete that "
            "folder, and run again."
        )
    return embedded[found.to_numpy()]


def _compare(
    old: pa.Table, scans: pa.Table, comparison: Comparison, counts: Counter[str]
) -> tuple[np.ndarray, np.ndarray, pa.Table]:
    """Which old documents stay, which scanned ones are used, and the changes. Adds to `counts`."""
    scan = scans[: np.searchsorted(scans["number"].to_numpy(), comparison.input_rows)]
    state, digests = scan["state"].to_numpy(), scan["digest"].to_numpy()

    # A code is a small number that stands for an id.
    ids = pa.chunked_array(old["id"].chunks + scan["id"].chunks, pa.large_string())
    codes = ids.combine_chunks().dictionary_encode().indices.to_numpy()
    old_codes, new_codes = codes[: len(old)], codes[len(old) :]

    def by_code(which: np.ndarray, values: np.ndarray) -> np.ndarray:
        table = np.zeros(len(codes), values.dtype)
        table[which] = values
        return table

    winners, repeats = _winners(scan, new_codes, versioned=comparison.versioned)
    present = winners & np.isin(state, [State.KNOWN, State.EMBEDDED])
    old_digests = by_code(old_codes, old["digest"].to_numpy())[new_codes]
    was_stored = by_code(old_codes, np.ones(len(old), bool))[new_codes]
    unchanged = present & (old_digests == digests) & comparison.same_space
    fresh = present & ~unchanged

    holders = np.arange(len(scan))  # the row of `scans` that stored each document's vectors
    borrowed = fresh & (state == State.KNOWN)
    if borrowed.any():
        holders[borrowed] = _holders(scans, digests[borrowed])
    new_kept = np.zeros(len(scans), bool)
    new_kept[holders[fresh]] = True
    new_rows = np.where(fresh, scans["rows"].to_numpy()[holders], 0)

    old_rows = old["rows"].to_numpy()
    old_kept = by_code(new_codes[winners], unchanged[winners])[old_codes]
    rows_left = np.where(old_kept, old_rows, by_code(new_codes[fresh], new_rows[fresh])[old_codes])
    upserts = _listed(scan["id"], np.zeros_like(new_rows), new_rows, "upsert")
    deletes = _listed(old["id"], rows_left, old_rows, "delete")

    usable = state != State.REJECTED
    masks = {
        "read": usable,
        "embedded": fresh,
        "unchanged": unchanged,
        "repeats": repeats & usable,
        "superseded": ~winners & ~repeats & usable,
        "marked_deleted": winners & (state == State.DELETED),
        "documents": present,
        "hashed_ids": present & scan["hashed"].to_numpy(),
        "added": present & ~was_stored,
        "changed": present & was_stored & (old_digests != digests),
        "deleted": rows_left == 0,
    }
    counts.update({name: int(mask.sum()) for name, mask in masks.items()})
    rows = int(old_rows[old_kept].sum()) + len(upserts)
    counts.update(rows=rows, upserts=len(upserts), deletes=len(deletes))
    return old_kept, new_kept, pa.concat_tables([upserts, deletes])
