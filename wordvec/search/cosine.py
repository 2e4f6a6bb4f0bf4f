"""The cosine of a query's vector with every row."""

import numpy as np

from wordvec.collection.collection import Collection


def cosines(collection: Collection, query: np.ndarray) -> np.ndarray:
    blocks = (
        np.from_dlpack(rows.flatten()).reshape(-1, len(query)) for rows in collection.embeddings()
    )
    return np.concatenate([block @ query for block in blocks])
