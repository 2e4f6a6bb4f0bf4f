"""Texts cut into the units that get a vector each: documents, chunks, sentences or tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wordvec.corpus.windows import Windows, cut_runs, offsets_of
from wordvec.models.sections import section_chunks
from wordvec.models.settings import Unit
from wordvec.text.sentences import sentence_ends
from wordvec.text.tokenizer import Tokenizer, Tokens


@dataclass(frozen=True)
class Units:
    tokens: Tokens
    windows: Windows
    """The ids of the tokens that are read, a window for each unit."""
    bounds: np.ndarray
    """Of each unit's own tokens. A chunk's window may have its title and heading before them."""

    @classmethod
    def cut(
        cls,
        texts: Sequence[str],
        tokenizer: Tokenizer,
        unit: Unit,
        *,
        chunk_tokens: int = 1,
        headings: bool = False,
        sentences: bool,
    ) -> "Units":
        """With `document`, unit `i` is text `i`, even an empty one. Other units are never empty."""
        tokens = tokenizer.tokenize(texts)
        if unit == "document" and not sentences:
            return cls(tokens, Windows(tokens.ids, tokens.bounds), tokens.bounds)
        ends = sentence_ends(tokens, texts)
        if headings:
            bounds, windows = section_chunks(tokens, texts, ends, chunk_tokens)
            return cls(tokens, windows, bounds)
        sentence_bounds = np.append(0, np.flatnonzero(ends) + 1)
        if unit == "chunk":
            bounds = cut_runs(tokens.bounds, sentence_bounds, chunk_tokens)
        elif unit == "token":
            bounds = np.arange(len(ends) + 1)
        else:
            bounds = sentence_bounds if unit == "sentence" else tokens.bounds
        return cls(tokens, Windows(tokens.ids, bounds, ends), bounds)

    def places(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For some units that are not empty: their text's number, their start and end in it."""
        first, last = self.bounds[which], self.bounds[which + 1] - 1
        texts = np.searchsorted(self.tokens.bounds, first, "right") - 1
        return texts, self.tokens.starts[first], self.tokens.ends[last]


def batches(texts: Sequence[str], characters: int) -> Iterator[slice]:
    """Runs of texts with about this many characters."""
    ends = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    first = 0
    while first < len(texts):
        last = min(len(texts), int(np.searchsorted(ends, ends[first] + characters)))
        yield slice(first, last)
        first = last
