"""The approximate index of a large collection's part: FAISS's fast scan of product codes.

Each pair of coordinates takes four bits. A part has a codebook of its own, so one that does not
change keeps its sketch.
"""

from pathlib import Path
from typing import Any

import numpy as np

from wordvec.nearest.codes import Codes
from wordvec.storage.files import replacing, stored

EXACT_ROWS = 1_000_000
"""A collection with more rows gets sketches."""

_CODEBOOK_ROWS = 1024
_CODEBOOK_ROUNDS = 8


def _paired(vectors: np.ndarray) -> np.ndarray:
    """With an even number of coordinates."""
    return np.pad(vectors, ((0, 0), (0, vectors.shape[1] % 2)))


def write_sketch(path: Path, codes: Codes) -> None:
    import faiss

    vectors = _paired(codes.vectors(slice(None)))
    count, dim = vectors.shape
    index = faiss.IndexPQFastScan(dim, dim // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.pq.cp.niter = _CODEBOOK_ROUNDS
    index.train(vectors[np.linspace(0, count - 1, _CODEBOOK_ROWS).astype(np.int64)])
    index.add(vectors)
    with replacing(path) as partial:
        faiss.serialize_index(index).tofile(partial)


class Sketch:
    def __init__(self, path: Path) -> None:
        import faiss

        with stored(path):
            self._index: Any = faiss.deserialize_index(np.frombuffer(path.read_bytes(), np.uint8))

    def nearest(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and their estimated cosines."""
        cosines, rows = self._index.search(_paired(query[None]), min(count, self._index.ntotal))
        return rows[rows >= 0], cosines[rows >= 0]
