"""A user's queries, each with a document that answers it."""

import numpy as np
import pyarrow as pa

from wordvec.errors import UserError
from wordvec.reading.cells import cell_text
from wordvec.reading.columns import NoColumnError
from wordvec.reading.documents import check_sources, read_documents
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece

MOST_PAIRS = 100_000
_LONGEST_TEXT = 6000  # characters, which is about a window


def pair_files(pattern: str) -> Inputs:
    return Inputs.find([pattern], ReadSettings())


def check_pairs(pattern: str) -> None:
    inputs = pair_files(pattern)
    try:
        check_sources(inputs.files, inputs.reading, ["query"])
    except NoColumnError as error:
        cause = str(error).replace("(--text-column)", "(--pairs)")  # tune has no such flag
        raise UserError(f"{cause} Pairs need the columns 'query' and 'text'.") from None


def read_pairs(pattern: str, seed: int) -> tuple[pa.Table, int]:
    """The columns `query` and `text`, and the number of rows that lack one of them.

    Of more than `MOST_PAIRS` rows, a fair sample is kept.
    """
    inputs, rng = pair_files(pattern), np.random.default_rng(seed)
    kept: list[tuple[str, str]] = []
    seen = unusable = 0
    for file in inputs.files:
        for batch in read_documents(Piece(source=file), inputs.reading, ["query"]):
            unusable += len(batch.rejects)
            for query, text in zip(map(cell_text, batch.extra["query"]), batch.texts, strict=True):
                if not query.strip():
                    unusable += 1
                    continue
                seen += 1
                pair = query[:_LONGEST_TEXT], text[:_LONGEST_TEXT]
                if len(kept) < MOST_PAIRS:
                    kept.append(pair)
                elif (place := rng.integers(seen)) < MOST_PAIRS:
                    kept[place] = pair
    if not kept:
        raise UserError(f"{pattern} (--pairs) has no row with both a query and a text.")
    queries, texts = zip(*kept, strict=True)
    columns = {"query": queries, "text": texts}
    return pa.table({n: pa.array(c, pa.large_string()) for n, c in columns.items()}), unusable
