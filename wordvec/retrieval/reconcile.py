"""Comparing what the input holds now with what the collection holds: ids only, never vectors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.windows import spread
from wordvec.errors import UserError
from wordvec.retrieval.row_states import DELETED, REJECTED, UNCHANGED

INDEX = pa.schema({"id": pa.large_string(), "digest": pa.uint64(), "rows": pa.int64()})

_NAMED_DUPLICATES = 10


@dataclass(frozen=True)
class Reconciled:
    old_kept: np.ndarray
    """For each document of the old index, whether its rows stay."""
    new_kept: np.ndarray
    """For each scanned row, whether the rows that were embedded for it are used."""
    index: pa.Table
    changes: pa.Table
    """`id`, `part` and `change`, which is `upsert` or `delete`."""
    documents_deleted: int
    counts: dict[str, int]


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
        raise UserError(f"duplicate ids ({len(ids)}): {named}; {remedy}.")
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


def reconcile(old: pa.Table, scan: pa.Table, *, versioned: bool) -> Reconciled:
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
    counts = {
        "embedded": fresh,
        "unchanged": unchanged,
        "repeats": repeats & (state != REJECTED),
        "superseded": ~winners & ~repeats & (state != REJECTED),
        "marked_deleted": winners & (state == DELETED),
    }
    return Reconciled(
        old_kept=old_kept,
        new_kept=fresh,
        index=pa.concat_tables([old.filter(old_kept), scan.select(INDEX.names).filter(fresh)]),
        changes=pa.concat_tables([upserts, deletes]),
        documents_deleted=int((rows_now[old_codes] == 0).sum()),
        counts={name: int(mask.sum()) for name, mask in counts.items()}
        | {"upserts": len(upserts), "deletes": len(deletes)},
    )
