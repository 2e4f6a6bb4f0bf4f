"""Character n-grams, from which a word that was never seen gets a vector.

N-grams have a vocabulary of their own instead of hash buckets: none collide, and one that was
never trained adds nothing rather than noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.corpus.windows import offsets_of
from wordvec.text.characters import is_han

_LONGEST_WORD = 50  # characters; the rest of a longer one gives no n-grams
NO_GRAMS = Vocabulary.empty()


def grams_of(word: str) -> list[str]:
    """Lengths 3 to 6 with `<` and `>` at the word's ends; for Chinese, lengths 1 and 2."""
    word = word[:_LONGEST_WORD]
    chinese = not word.isascii() and any(map(is_han, word))
    marked, lengths = (word, (1, 2)) if chinese else (f"<{word}>", (3, 4, 5, 6))
    return [marked[i : i + n] for n in lengths for i in range(len(marked) - n + 1)]


class WordGrams(NamedTuple):
    """Word `w` has the n-grams `ids[bounds[w]:bounds[w + 1]]`."""

    bounds: np.ndarray
    ids: np.ndarray


def _all_grams(words: Sequence[str]) -> pa.ChunkedArray:
    blocks = (words[start : start + 20_000] for start in range(0, len(words), 20_000))
    kind = pa.list_(pa.large_string())
    return pa.chunked_array([pa.array(map(grams_of, block), kind) for block in blocks], kind)


def choose_grams(words: Vocabulary, size: int) -> Vocabulary:
    """The n-grams that occur in at least two words; `count` says in how many."""
    counted = pc.list_flatten(_all_grams(words.words)).value_counts()
    table = pa.table({"word": counted.field("values"), "count": counted.field("counts")})
    ranked = table.sort_by([("count", "descending"), ("word", "ascending")])
    return Vocabulary(ranked).top(min_count=2, size=size)


def find_grams(words: Sequence[str], grams: Vocabulary) -> WordGrams:
    if not len(grams):
        return WordGrams(np.zeros(len(words) + 1, np.int64), np.zeros(0, np.int32))
    lists = _all_grams(words)
    ids = grams.find(pc.list_flatten(lists))
    owners = pc.list_parent_indices(lists).to_numpy()[ids >= 0]
    return WordGrams(offsets_of(np.bincount(owners, minlength=len(words))), ids[ids >= 0])
