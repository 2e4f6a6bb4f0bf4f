"""The words of imported vectors that the tokenizer would cut apart, as phrases."""

import re
from collections.abc import Sequence

import numpy as np

from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.phrases import Phrases
from wordvec.corpus.windows import Windows
from wordvec.text.tokenizer import Tokenizer, fold

_MOST_TOKENS = 6
_WORDS_AT_ONCE = 100_000
_SPANS_CLAUSES = re.compile(r"[.,;:!?。，；：！？]\D")  # such as GloVe's "day.The"


def phrases_of(words: Sequence[str], tokenizer: Tokenizer) -> Phrases:
    """So that `New York` in a text finds `New_York`."""
    compound = [w for w in words if not ((w.isascii() and w.isalpha()) or _SPANS_CLAUSES.search(w))]
    tables = []
    for first in range(0, max(1, len(compound)), _WORDS_AT_ONCE):
        some = compound[first : first + _WORDS_AT_ONCE]
        tokens = tokenizer.tokenize([word.replace("_", " ") for word in some])
        folded = tokens.types if tokenizer.rules.exact else list(map(str.lower, tokens.types))
        runs = Windows(string_hashes(folded)[tokens.ids], tokens.bounds)
        chosen = np.flatnonzero((runs.lengths > 1) & (runs.lengths <= _MOST_TOKENS))
        is_word = np.array([fold(type_) is not None for type_ in tokens.types], bool)[tokens.ids]
        chosen = chosen[is_word[runs.bounds[chosen]] & is_word[runs.bounds[chosen + 1] - 1]]
        tables.append(Phrases.of([some[at] for at in chosen.tolist()], runs.take(chosen)).table)
    return Phrases.joined(tables)
