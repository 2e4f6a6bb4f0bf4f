"""What an index of the user's own needs to catch up with a collection."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.collection.collection import Collection
from wordvec.storage.tables import read_table
from wordvec.text.terms import STORED

if TYPE_CHECKING:
    import pyarrow.dataset as ds

_BATCH_ROWS = 1000


class _Fields(NamedTuple):
    cursor: str
    """Store it once the changes are applied, and pass it as `since` next time."""
    reload: bool
    """If true, start from an empty index: `upserts` holds every row."""
    upserts: "ds.Dataset"
    deletes: pa.Table
    """`id`, and `part` for units below a document."""
    model: str
    """The MODEL that made these rows, whatever the collection holds by the time it is loaded."""


class Changes(_Fields):
    """It unpacks into the five fields."""

    rows: Callable[[], Iterator[dict[str, Any]]]
    """The upserts one by one, each with a `part` and with its search `terms` as numbers."""


def changes_of(collection: Collection, since: str | None) -> Changes:
    """From the generation with the cursor `since` to the current one."""
    manifest, rows = collection.manifest, collection.dataset()
    history, key = manifest.history, manifest.space.row_key
    cursors = [generation.cursor for generation in history]
    missed = history[cursors.index(since) + 1 :] if since in cursors else None
    reload = missed is None or any(generation.reload for generation in missed)

    deletes, upserted_ids = rows.schema.empty_table().select(key), None
    if not reload:
        upserted_ids = deletes["id"].combine_chunks()
        if missed:
            listed = pa.concat_tables(read_table(collection.folder / g.changes) for g in missed)
            latest = listed.group_by(key, use_threads=False).aggregate([("change", "last")])
            deleted = pc.equal(latest["change_last"], "delete")
            deletes = latest.filter(deleted).select(key)
            # A changed document has all its rows listed, so its id is enough to find them.
            upserted_ids = latest.filter(pc.invert(deleted))["id"].combine_chunks()
        rows = rows.filter(pc.field("id").isin(upserted_ids) if missed else pc.scalar(False))
    model = str(collection.folder / manifest.model)
    changes = Changes(cursors[-1], reload, rows, deletes, model)
    changes.rows = partial(_rows, collection, upserted_ids)
    return changes


def _rows(collection: Collection, ids: pa.Array | None) -> Iterator[dict[str, Any]]:
    """Of the documents with these ids, or of all."""
    for part in collection.manifest.parts:
        path = collection.vectors_path(part)
        wanted = None if ids is None else pc.is_in(read_table(path, ["id"])["id"], ids)
        if wanted is not None and not pc.any(wanted).as_py():
            continue
        rows, terms = read_table(path), read_table(collection.terms_path(part))
        if wanted is not None:
            rows, terms = rows.filter(wanted), terms.filter(wanted)
        for first in range(0, len(rows), _BATCH_ROWS):
            packed = terms["terms"].slice(first, _BATCH_ROWS).to_pylist()
            for row, own in zip(rows.slice(first, _BATCH_ROWS).to_pylist(), packed, strict=True):
                yield {"part": 0} | row | {"terms": np.frombuffer(own, STORED).tolist()}
