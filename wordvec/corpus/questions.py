"""Spans of text that are withheld from training, so that they can test any nightly model fairly.

A question is a span of up to eight tokens, and its answer is the rest of its window. Models train
on the answer and never on the question, as they do on a user's documents and never on the queries.

Each span has a lot between 0 and 1, which is a hash of its tokens. It is withheld if its lot is
below its language's rate. So it stays withheld when its document is edited or copied, and what a
lower rate withholds, a higher one does too.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.windows import Windows, offsets_of, spread
from wordvec.storage.tables import read_table

_SPAN, _SHORTEST_SPAN = 8, 2
_HIGHEST_RATE = 1 / 256  # of places, which is about 3% of the tokens
_MOST_QUESTIONS = 3000  # in each language
_BASE = 0x9E3779B97F4A7C15


class Rates(NamedTuple):
    english: float
    chinese: float

    def of(self, is_chinese: np.ndarray) -> np.ndarray:
        return np.where(is_chinese, self.chinese, self.english)


def _is_chinese(types: pa.ChunkedArray) -> np.ndarray:
    return pc.match_substring_regex(types, r"\p{Han}").to_numpy()


def rates_for(corpus: Corpus, share: float = 1) -> Rates:
    """For this share of the corpus. They are powers of two, so that few nights change them."""
    tokens = np.ones(2)
    for shard in corpus.shards:
        types = read_table(corpus.folder / shard.types_path, ["word", "count"]).drop_null()
        tokens += np.bincount(_is_chinese(types["word"]), types["count"].to_numpy(), minlength=2)
    rates = 2 ** np.floor(np.log2(_MOST_QUESTIONS / (share * tokens)))
    return Rates(*np.minimum(rates, _HIGHEST_RATE).tolist())


def withhold(
    windows: Windows, types: pa.Table, documents: np.ndarray, rates: Rates
) -> tuple[Windows, pa.Table]:
    """The windows without their questions, and a table of those. `documents` has their owners."""
    names = types["type"].to_pylist()
    sizes = np.minimum(_SPAN, windows.lengths // 2)
    places = np.where(sizes >= _SHORTEST_SPAN, windows.lengths - sizes + 1, 0)
    starts = spread(windows.bounds[:-1], places)
    stops = starts + np.repeat(sizes, places)
    lots = _span_hashes(string_hashes(names)[windows.tokens], starts, stops) / 2.0**64

    def count(is_counted: np.ndarray) -> np.ndarray:
        """Of each span's tokens."""
        before = offsets_of(is_counted[windows.tokens])
        return before[stops] - before[starts]

    is_chinese = count(_is_chinese(types["type"])) > 0
    has_words = count(types["word"].is_valid().to_numpy()) >= _SHORTEST_SPAN
    chosen = np.flatnonzero((lots < rates.of(is_chinese)) & has_words)
    rest = _without(windows, starts[chosen], stops[chosen])

    asked = chosen[np.unique(lots[chosen], return_index=True)[1]]  # a repeated span is asked once
    owners = windows.bounds.searchsorted(starts[asked], "right") - 1
    lengths = stops[asked] - starts[asked]
    spans = Windows(windows.tokens[spread(starts[asked], lengths)], offsets_of(lengths))
    questions = {
        "document": documents[owners],
        "lot": lots[asked],
        "chinese": is_chinese[asked],
        "question": _texts(spans, names),
        "answer": _texts(rest.take(owners), names),
    }
    return rest, pa.table(questions)


def _span_hashes(tokens: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each span, the sum of `token * BASE ** its place in the span`, modulo 2**64."""

    def powers(base: int) -> np.ndarray:
        return np.cumprod(np.full(len(tokens), base, np.uint64))

    sums = np.zeros(len(tokens) + 1, np.uint64)
    np.cumsum(tokens * powers(_BASE), out=sums[1:])
    return (sums[stops] - sums[starts]) * powers(pow(_BASE, -1, 2**64))[starts]


def _without(windows: Windows, starts: np.ndarray, stops: np.ndarray) -> Windows:
    """A sentence ends where a span is taken out, so that ELMo does not read across the gap."""
    assert windows.sentence_ends is not None
    stays = np.ones(len(windows.tokens), bool)
    stays[spread(starts, stops - starts)] = False
    ends = windows.sentence_ends.copy()
    ends[starts[starts > 0] - 1] = True
    return Windows(windows.tokens[stays], offsets_of(stays)[windows.bounds], ends[stays])


def _texts(windows: Windows, names: Sequence[str]) -> pa.Array:
    tokens = [names[token] for token in windows.tokens.tolist()]
    texts = (" ".join(tokens[start:stop]) for start, stop in pairwise(windows.bounds))
    return pa.array(texts, pa.large_string())
