"""Search terms: the words that BM25 counts, each as a 32-bit hash."""

from collections.abc import Sequence

import numpy as np
import xxhash

from wordvec.text.memo import Memo
from wordvec.text.tokenizer import fold

TERM = np.dtype("<u4")

_HASHES = Memo(lambda type_: xxhash.xxh32_intdigest(word.encode()) if (word := fold(type_)) else 0)


def term_hashes(types: Sequence[str]) -> np.ndarray:
    """A hash of each type's word; 0 for punctuation."""
    return _HASHES.of(types).astype(TERM)
