"""A fixed sample of a corpus's sentences, for measurements."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wordvec.corpus.corpus import Corpus, Part
from wordvec.corpus.shard import read_group
from wordvec.corpus.windows import Windows
from wordvec.storage.tables import read_table

_MOST_GROUPS = 8


def sample_sentences(
    corpus: Corpus, part: Part, tokens: int
) -> Iterator[tuple[pa.ChunkedArray, Windows]]:
    """About `tokens` tokens from a few row groups: their types, and sentences of indices into them."""
    groups = corpus.groups(part)
    groups = groups[:: -(-len(groups) // _MOST_GROUPS)]
    for group in groups:
        shard = corpus.shards[group.shard]
        windows = read_group(corpus.folder, shard, group.number, sentences=True)
        sentences = windows.starting_in(0, tokens // len(groups)).sentences()
        distinct, ids = np.unique(sentences.tokens, return_inverse=True)
        types = read_table(corpus.folder / shard.types_path, ["type"])["type"]
        yield types.take(distinct), sentences.with_tokens(ids)
