"""A trained model's word vectors. Using them needs neither Numba nor torch."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvec.arguments import one_string, strings
from wordvec.cbow.neighbours import Neighbourhood
from wordvec.cbow.subwords import NO_GRAMS, grams_of
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import UserError
from wordvec.storage.model_folder import ModelFolder
from wordvec.text.memo import Memo
from wordvec.text.tokenizer import normalize

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

Meaning = str | np.ndarray
"""A word, or a vector."""

RELIABLE_COUNT = 5
"""The vector of a rarer word is mostly chance."""

_MANY_WORDS = 2000
_SUGGESTED_AMONG = 100_000  # of the commonest words


class UnknownWordError(UserError, KeyError):
    def __init__(self, word: str, known: Sequence[str] = ()) -> None:
        super().__init__(word)
        self._known = known

    def __str__(self) -> str:
        """Near spellings are looked for only here, as most of these errors are never shown."""
        word = self.args[0]
        alike = (w for w in self._known[:_SUGGESTED_AMONG] if abs(len(w) - len(word)) <= 2)
        spellings = {known.lower(): known for known in reversed(list(alike))}
        near = get_close_matches(word.lower(), spellings, cutoff=0.5 if len(word) < 4 else 0.7)
        choices = " or ".join(f"'{spellings[spelling]}'" for spelling in near)
        return f"the model has no vector for '{word}'." + (
            f" Did you mean {choices}?" if near else ""
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


class Neighbour(NamedTuple):
    word: str
    similarity: float


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Rows of zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-30))


def checked_top(top: object) -> int:
    if not isinstance(top, Integral):
        raise TypeError(
            "top is a number; give several words as a list, and others as negative=[...]"
        )
    if int(top) < 0:
        raise UserError(f"top cannot be {top}.")
    return int(top)


class WordVectors:
    def __init__(self, model: ModelFolder) -> None:
        tensors = model.tensors("vectors")
        self.vocabulary = Vocabulary.of_model(model)
        self.vectors: np.ndarray = tensors["words"]
        """float32 (words, dim), in the order of `words`."""
        self._grams: Vocabulary = (
            Vocabulary.of_model(model, "grams") if model.has("grams") else NO_GRAMS
        )
        self._rows = Memo(self._row)
        self._gram_vectors = tensors.get("grams", self.vectors[:0])
        self._is_exact, self._any_case = model.manifest.tokenizer.exact, model.manifest.any_case
        self._rare_count = float(tensors.get("rare_count", 0))

    @property
    def words(self) -> list[str]:
        """The commonest first."""
        return self.vocabulary.words

    @property
    def counts(self) -> np.ndarray:
        """How often each of `words` occurs in the text that it was trained on."""
        return self.vocabulary.counts

    def count(self, word: str) -> int:
        """0 for a word that the model lacks."""
        row = self._row(one_string(word, "count"))
        return int(self.counts[row]) if row >= 0 else 0

    def __len__(self) -> int:
        return len(self.vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        """Whether the word was trained. With subwords, others may have a vector too."""
        return self._row(one_string(word, "`in`")) >= 0

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """A word's vector, or a row for each of several."""
        if isinstance(words, str):
            return np.asarray(self[[words]][0])
        if not isinstance(words, Iterable):
            raise TypeError("a model is indexed by words; for a row by its number, use `vectors`")
        listed = strings(words, "model[...]", "words")
        vectors, known = self.word_vectors(listed)
        if not known.all():
            raise UnknownWordError(listed[known.argmin()], self.words)
        return vectors

    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A row for each word, and whether it has a vector. If not, its row is zeros."""
        words = strings(words, "word_vectors", "words")
        rows = self._rows.of(words)
        known = rows >= 0
        vectors = self.vectors[rows]
        vectors[~known] = 0
        for i in np.flatnonzero(~known).tolist() if len(self._grams) else ():
            index = self._grams.index
            if grams := [index[g] for g in grams_of(self._folded(words[i])) if g in index]:
                vectors[i], known[i] = self._gram_vectors[grams].mean(0), True
        return vectors, known

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two words' vectors."""
        a, b = unit_length(self[[one_string(word, "similarity") for word in (first, second)]])
        return float(a @ b)

    def most_similar(
        self,
        positive: Meaning | Iterable[Meaning] = (),
        top: int = 10,
        *,
        negative: Meaning | Iterable[Meaning] = (),
        favour_common: bool = True,
    ) -> list[Neighbour]:
        """The other words nearest to a word, a vector, or the sum of several less some others.

        A rare word must be nearer than a common one to be chosen, unless `favour_common` is off.
        """
        top, added, taken = checked_top(top), _meanings(positive), _meanings(negative)
        if not added and not taken:
            raise UserError("most_similar needs a word or a vector.")
        signs = np.repeat(np.array([1, -1], np.float32), [len(added), len(taken)])
        direction = signs @ np.array(list(map(self._direction, added + taken)))
        own = {self._row(meaning) for meaning in added + taken if isinstance(meaning, str)}
        neighbourhood = self._neighbourhood if favour_common else self._plain_neighbourhood
        rows, cosines = neighbourhood.nearest(unit_length(direction), top, own)
        return list(map(Neighbour, map(self.words.__getitem__, rows.tolist()), cosines.tolist()))

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The word that lies furthest from the mean of all."""
        if not (listed := strings(words, "doesnt_match", "words", "; try text.split()")):
            raise UserError("doesnt_match needs some words.")
        vectors = unit_length(self[listed])
        return listed[int((vectors @ vectors.mean(0)).argmin())]

    def to_gensim(self) -> "KeyedVectors":
        """A copy of the words, their vectors and their counts. It needs gensim."""
        from gensim.models import KeyedVectors

        copy = KeyedVectors(self.vectors.shape[1])
        copy.add_vectors(self.words, self.vectors)
        copy.expandos["count"] = self.counts.copy()
        return copy

    def exported_words(self, min_count: int | None) -> int:
        """How many of the first words an export has. Other tools do not favour common words."""
        if min_count is not None:
            return int((self.counts >= min_count).sum())
        reliable = int((self.counts >= RELIABLE_COUNT).sum())
        return reliable if self._rare_count and reliable >= _MANY_WORDS else len(self)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.vectors, self.counts, self._rare_count)

    @cached_property
    def _plain_neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.vectors, self.counts)

    def _direction(self, meaning: Meaning) -> np.ndarray:
        vector = self[meaning] if isinstance(meaning, str) else np.asarray(meaning, np.float32)
        if vector.shape != self.vectors.shape[1:] or not np.isfinite(vector).all():
            raise UserError(f"a word's vector has {self.vectors.shape[1]} finite numbers.")
        return unit_length(vector)

    def _folded(self, word: str) -> str:
        return word if self._is_exact else normalize(word).lower()

    def _row(self, word: str) -> int:
        """Imported vectors may keep case, so the word as it stands comes first."""
        index = self.vocabulary.index
        if word in index:
            return index[word]
        folded = self._folded(word)
        if folded in index or not self._any_case:
            return index.get(folded, -1)
        return self._other_spellings.get(folded, -1)

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        """For each folded word, the row of its commonest spelling that is not that one."""
        rows: dict[str, int] = {}
        for row, word in enumerate(self.words):
            if (folded := self._folded(word)) != word:
                rows.setdefault(folded, row)
        return rows


def _meanings(given: Meaning | Iterable[Meaning]) -> list[Meaning]:
    if isinstance(given, str):
        return [given]
    listed = list(given)
    return [np.array(listed)] if listed and isinstance(listed[0], Real) else listed
