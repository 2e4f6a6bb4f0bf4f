"""Fixed samples of a corpus's text, for measurements."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.corpus.corpus import Corpus, Split
from wordvec.corpus.shard import read_documents_of, read_group
from wordvec.corpus.subset import is_among
from wordvec.corpus.windows import Windows
from wordvec.storage.tables import read_table

_MOST_GROUPS = 8


def sample_sentences(
    corpus: Corpus, split: Split, tokens: int
) -> Iterator[tuple[pa.ChunkedArray, Windows]]:
    """About `tokens` tokens from a few row groups: their types, and sentences that index them."""
    groups = corpus.groups(split)
    groups = groups[:: -(-len(groups) // _MOST_GROUPS)]
    for group in groups:
        shard = corpus.shards[group.shard]
        windows = read_group(corpus.folder, shard, group.number, sentences=True)
        sentences = windows.starting_in(0, tokens // len(groups)).sentences()
        distinct, ids = np.unique(sentences.tokens, return_inverse=True)
        types = read_table(corpus.folder / shard.types_path, ["type"])["type"]
        yield types.take(distinct), sentences.with_tokens(ids)


class WindowText(NamedTuple):
    document: int
    tokens: list[str]


def window_texts(
    corpus: Corpus, split: Split, documents: np.ndarray | None, most: int
) -> list[WindowText]:
    """Up to `most` windows from all over the corpus; if sorted hashes are given, only theirs."""
    groups = corpus.groups(split) if documents is None or len(documents) else []
    found: list[WindowText] = []
    for index in np.random.default_rng(0).permutation(len(groups)):
        group = groups[index]
        shard = corpus.shards[group.shard]
        hashes = read_documents_of(corpus.folder, shard, group.number)[0]
        wanted = np.ones(len(hashes), bool) if documents is None else is_among(hashes, documents)
        rows = np.flatnonzero(wanted)[: min(most - len(found), max(1, most // min(len(groups), 8)))]
        if len(rows):
            windows = read_group(corpus.folder, shard, group.number, sentences=False).take(rows)
            types = read_table(corpus.folder / shard.types_path, ["type"])["type"]
            tokens = types.take(windows.tokens).to_pylist()
            texts = (tokens[start:stop] for start, stop in pairwise(windows.bounds))
            found += map(WindowText, hashes[rows].tolist(), texts)
        if len(found) == most:
            break
    return found
