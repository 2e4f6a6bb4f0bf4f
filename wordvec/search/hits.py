"""A row that a search found."""

from typing import Any, NamedTuple

import numpy as np

from wordvec.collection.collection import Collection
from wordvec.collection.settings import OWN_COLUMNS
from wordvec.corpus.windows import offsets_of
from wordvec.storage.tables import arrow_of, read_schema, read_table

_EXCERPT = 200


class Hit(NamedTuple):
    id: str
    score: float
    columns: dict[str, Any]
    """The row's other columns: its place in the document, and those that were kept."""

    @property
    def excerpt(self) -> str:
        """The start of the kept columns' text, on one line."""
        kept = (value for name, value in self.columns.items() if name not in OWN_COLUMNS)
        text = " | ".join(str(value)[:400] for value in kept if value is not None)
        line = " ".join(text.split())
        return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…"

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id} | self.columns | {"score": self.score}


def read_rows(collection: Collection, rows: np.ndarray) -> dict[int, dict[str, Any]]:
    parts = collection.manifest.parts
    edges = offsets_of(np.array([part.rows for part in parts]))
    owners = np.searchsorted(edges, rows, "right") - 1
    found: dict[int, dict[str, Any]] = {}
    for owner in set(owners.tolist()):
        path, here = collection.vectors_path(parts[owner]), rows[owners == owner]
        table = read_table(path, [name for name in read_schema(path).names if name != "embedding"])
        found |= zip(
            here.tolist(), table.take(arrow_of(here - edges[owner])).to_pylist(), strict=True
        )
    return found
