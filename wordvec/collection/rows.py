"""The stored rows of a batch of documents, and the search terms that BM25 reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.collection.collection import Space
from wordvec.collection.kept import column_of
from wordvec.corpus.windows import as_binary, offsets_of
from wordvec.errors import UserError
from wordvec.models.term_runs import TermRuns
from wordvec.models.units import Units
from wordvec.storage.tables import arrow_of


class DocumentBatch(NamedTuple):
    ids: list[str]
    texts: list[str]
    kept: dict[str, list[Any]]

    @classmethod
    def empty(cls, keep: Sequence[str]) -> "DocumentBatch":
        return cls([], [], {name: [] for name in keep})


class Rows(NamedTuple):
    vectors: pa.Table
    terms: pa.Table
    counts: np.ndarray
    """Each document's number of rows."""


def _stored_terms(terms: TermRuns, which: np.ndarray) -> pa.Table:
    runs = terms.stored().take(which)
    return pa.table({"terms": as_binary(runs.tokens, runs.bounds)})


def make_rows(
    batch: DocumentBatch, units: Units, terms: TermRuns, vectors: np.ndarray, space: Space
) -> Rows:
    """A unit with nothing to embed gets no row."""
    if not np.isfinite(vectors).all():
        raise UserError("the model gives vectors that are not finite; train it again.")
    which = np.flatnonzero(vectors.any(axis=1))
    owners, starts, ends = units.places(which)
    counts = np.bincount(owners, minlength=len(batch.ids))
    columns = {"id": pa.array(batch.ids, pa.string()).take(owners)}
    if space.unit != "document":
        parts = np.arange(len(which)) - offsets_of(counts)[owners]
        columns |= {
            "part": arrow_of(parts.astype(np.int32)),
            "start": arrow_of(starts),
            "end": arrow_of(ends),
        }
    numbers = arrow_of(vectors[which].astype(space.dtype, copy=False).ravel())
    columns["embedding"] = pa.FixedSizeListArray.from_arrays(numbers, space.dim)
    for name in space.keep:
        if space.unit != "document" and name.lower() == space.text_columns[-1].lower():
            spans = zip(owners.tolist(), starts.tolist(), ends.tolist(), strict=True)
            columns[name] = pa.array(
                [batch.texts[i][start:end] for i, start, end in spans], pa.string()
            )
        else:
            columns[name] = column_of(batch.kept[name]).take(owners)
    return Rows(pa.table(columns), _stored_terms(terms, which), counts)
