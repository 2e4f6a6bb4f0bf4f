"""From what somebody typed to what is searched for."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from wordvec.corpus.windows import offsets_of
from wordvec.models.embedder import Embedder
from wordvec.search.postings import Postings
from wordvec.search.typos import respellings
from wordvec.text.terms import TERM_KEYS, stored_half
from wordvec.text.tokenizer import Tokens

_MOST_MENDED = 32  # words of a query; each has hundreds of respellings
_COMPLETIONS_TRIED = 20


class Query(NamedTuple):
    text: str
    """With its typos mended."""
    terms: np.ndarray
    """As a collection stores them, in their order."""
    weights: np.ndarray
    """Of each term in BM25."""
    vector: np.ndarray
    is_understood: bool
    """Whether the model knows any of its words. If not, only rows that hold one can match."""


class QueryReader:
    def __init__(self, embedder: Embedder, postings: Postings) -> None:
        self._embedder, self._postings = embedder, postings
        self._kind = embedder.model.manifest.terms

    def read(self, typed: str) -> Query:
        embedder = self._embedder
        units = embedder.units_of([typed])
        types, text, encoded = units.tokens.types, typed, typed
        if self._kind == "stems" and not (known := embedder.knows(types)).all():
            unknown = list(compress(types, ~known))
            mended = {w: better for w in unknown[:_MOST_MENDED] if (better := self._mended(w))}
            # The random vector of a word that nothing holds would only be noise.
            unmatched = {word: " " for word in unknown if self._is_unmatched(word)}
            text = _replaced(typed, units.tokens, mended)
            encoded = _replaced(typed, units.tokens, unmatched | mended)
            units = embedder.units_of([text])
        terms = embedder.terms_of(units)
        if encoded == text:  # it is tokenized already
            vector = embedder.embed(units, terms, "query")[0]
        else:
            vector = embedder.encode([encoded])[0]
        keys = terms.keys[terms.runs.tokens]
        if self._kind == "stems":
            is_understood = embedder.knows(units.tokens.types).any()
        else:  # such a model gives an unknown word no vector
            is_understood = vector.any()
        return Query(
            text, stored_half(keys), embedder.term_weights(keys), vector, bool(is_understood)
        )

    def completed(self, typed: str) -> str:
        """If no row holds the last word, with the commonest held word that starts like it."""
        tokens = self._embedder.tokenizer.tokenize([typed])
        if not len(tokens.ids) or tokens.ends[-1] < len(typed):
            return typed
        start = tokens.types[tokens.ids[-1]].lower()
        if not self._is_unmatched(start):
            return typed
        words = self._embedder.pooling.words.starting_with(start, _COMPLETIONS_TRIED)
        held = list(compress(words, self._rows_with(words)))
        return typed[: tokens.starts[-1]] + held[0] if held else typed

    def _is_unmatched(self, word: str) -> bool:
        keys = TERM_KEYS[self._kind].of([word])[0]
        return len(keys) > 0 and not self._postings.find(stored_half(keys)).row_counts.any()

    def _rows_with(self, words: list[str]) -> np.ndarray:
        """How many rows hold each word as a whole."""
        keys, counts = TERM_KEYS[self._kind].of(words)
        rows = np.zeros(len(words), np.int64)
        wholes = keys[offsets_of(counts)[:-1][counts > 0]]
        rows[counts > 0] = self._postings.find(stored_half(wholes)).row_counts
        return rows

    def _mended(self, word: str) -> str | None:
        """For a word that no row holds, the respelling that the most rows hold."""
        if self._rows_with([word])[0] or not (others := respellings(word)):
            return None
        rows = self._rows_with(others)
        if not rows.any():
            return None
        best = list(compress(others, rows == rows.max()))
        return best[int(self._embedder.pooling.look_up(best, 0)[0].argmax())]  # a real spelling


def _replaced(text: str, tokens: Tokens, words: dict[str, str]) -> str:
    pieces, done = [], 0
    for id_, start, end in zip(tokens.ids, tokens.starts, tokens.ends, strict=True):
        if tokens.types[id_] in words:
            pieces += [text[done:start], words[tokens.types[id_]]]
            done = end
    return "".join([*pieces, text[done:]])
