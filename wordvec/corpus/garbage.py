"""Which new documents are garbage, and which might be.

The signs come from pairs of adjacent words, and are set against the text of earlier nights. Garbage
is one of these, and a new language or topic is neither:

- The collection's own words, thrown together. The collection seldom has such pairs, and they lack
  the order of any language, in which a pair is commoner than its reverse. If the collection has no
  such order itself, as lists of tags have none, the first sign alone counts.
- Words that never recur, as in a dump of codes.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.shard import read_documents_of, read_group
from wordvec.corpus.subset import is_among
from wordvec.corpus.windows import find_rows
from wordvec.storage.tables import read_table

_SAMPLE_PAIRS = 1_000_000  # of the earlier text, and as many of the new
_LEAST_USUAL_ORDER = 0.3
_NEARLY_USUAL, _LOW, _VERY_LOW = 0.8, 0.5, 0.33  # as shares of the usual
_BENEFIT_OF_DOUBT = 3  # imagined usual pairs, as a few pairs prove nothing
_FEW_TOKENS = 0.02  # of the corpus: every collection has a few tables and lists
_FIRST_PLACE = np.uint64(0x9E3779B97F4A7C15)


class Suspects(NamedTuple):
    """Documents' hashes, sorted."""

    garbage: np.ndarray
    unfamiliar: np.ndarray
    """They are unlike the earlier text, as a new topic is too."""


class _Pairs(NamedTuple):
    documents: np.ndarray
    first: np.ndarray
    second: np.ndarray
    are_adjacent: np.ndarray
    """Whether no punctuation lies between them."""

    @property
    def forward(self) -> np.ndarray:
        return self.first * _FIRST_PLACE + self.second

    @property
    def backward(self) -> np.ndarray:
        return self.second * _FIRST_PLACE + self.first

    @property
    def halves(self) -> np.ndarray:
        """A document is compared with the half that it is not in, so never with itself."""
        return self.documents % np.uint64(2) == 0


class _Tally:
    def __init__(self, keys: np.ndarray) -> None:
        self._keys, counts = np.unique(keys, return_counts=True)
        self._counts = np.append(counts, 0)

    def of(self, keys: np.ndarray) -> np.ndarray:
        return self._counts[find_rows(self._keys, keys)]


class _Sample:
    """How often each word occurs in some text, and each pair in each half of it."""

    def __init__(self, pairs: _Pairs) -> None:
        self.words = _Tally(pairs.first)
        self._even, self._odd = (_Tally(pairs.forward[pairs.halves == h]) for h in (True, False))

    def elsewhere(self, keys: np.ndarray, halves: np.ndarray) -> np.ndarray:
        counts = np.empty(len(keys), np.int64)
        counts[halves], counts[~halves] = self._odd.of(keys[halves]), self._even.of(keys[~halves])
        return counts


class _Signs(NamedTuple):
    """Each is a mean over some of a document's pairs."""

    order: np.ndarray
    """1 if a pair is commoner than its reverse, and -1 if it is rarer."""
    familiar: np.ndarray
    """Whether the earlier text has the pair."""
    fitting: np.ndarray
    """The same, of only the adjacent words that it has."""
    known: np.ndarray
    """Whether it has the first word."""
    recurring: np.ndarray
    """Whether any text has the first word twice."""


def _evidence(pairs: _Pairs, earlier: _Sample, everything: _Sample) -> np.ndarray:
    """(2, signs, pairs): each pair's value, and whether it counts."""
    halves, always = pairs.halves, np.ones(len(pairs.first), bool)
    order = np.sign(
        everything.elsewhere(pairs.forward, halves) - everything.elsewhere(pairs.backward, halves)
    )
    familiar = earlier.elsewhere(pairs.forward, halves) > 0
    known = earlier.words.of(pairs.first) > 0
    both_known = known & (earlier.words.of(pairs.second) > 0)
    recurring = everything.words.of(pairs.first) > 1
    values = _Signs(order, familiar, familiar, known, recurring)
    adjacent = pairs.are_adjacent
    counted = _Signs(adjacent & (order != 0), always, adjacent & both_known, always, always)
    return np.array([np.multiply(values, counted), counted], np.float32)


def find_suspects(corpus: Corpus, earlier: np.ndarray, new: np.ndarray) -> Suspects:
    """`earlier` and `new` are sorted hashes of documents."""
    reference = _sample(corpus, earlier if len(new) else new)
    if not len(reference.documents):
        return Suspects(new[:0], new[:0])
    samples = _Sample(reference), _Sample(_joined([reference, _sample(corpus, new)]))
    totals = _evidence(reference, *samples).sum(2)
    usual = totals[0] / np.maximum(1, totals[1])

    sums = np.zeros((2, len(usual), len(new)), np.float32)
    for pairs in _pairs(corpus, new):
        starts = np.flatnonzero(np.append(True, np.diff(pairs.documents) != 0))
        own_sums = np.add.reduceat(_evidence(pairs, *samples), starts, axis=2)
        np.add.at(sums.T, new.searchsorted(pairs.documents[starts]), own_sums.T)
    means = (sums[0] + _BENEFIT_OF_DOUBT * usual[:, None]) / (sums[1] + _BENEFIT_OF_DOUBT)
    signs = _Signs(*(means / np.maximum(usual, 1e-9)[:, None]))

    has_order = _Signs(*usual).order >= _LEAST_USUAL_ORDER
    coherence = (signs.order + signs.fitting) / 2 if has_order else signs.fitting**2
    is_doubtful = (signs.known > _LOW) & (signs.fitting < _NEARLY_USUAL)
    soundness = np.minimum(np.where(is_doubtful, coherence, 1), signs.recurring)
    is_garbage = _garbage_among(soundness, _Signs(*sums[1]).known / corpus.tokens())
    return Suspects(
        new[is_garbage], new[~is_garbage & (np.minimum(coherence, signs.familiar) < _LOW)]
    )


def _garbage_among(soundness: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of real text too, some scores low, but little of that very low. Of garbage, most does."""
    low, very_low = (shares[soundness < limit].sum() for limit in (_LOW, _VERY_LOW))
    return (soundness < _LOW) & (very_low >= max(_FEW_TOKENS, low / 2))


def _joined(parts: list[_Pairs]) -> _Pairs:
    no_hashes = np.zeros(0, np.uint64)
    nothing = _Pairs(no_hashes, no_hashes, no_hashes, np.zeros(0, bool))
    return _Pairs(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def _sample(corpus: Corpus, documents: np.ndarray) -> _Pairs:
    parts, size = [], 0
    for pairs in _pairs(corpus, documents, shuffled=True):
        parts.append(pairs)
        if (size := size + len(pairs.documents)) >= _SAMPLE_PAIRS:
            break
    return _joined(parts)


def _pairs(corpus: Corpus, documents: np.ndarray, *, shuffled: bool = False) -> Iterator[_Pairs]:
    """Those of these documents, a row group at a time."""

    @lru_cache(maxsize=1)
    def word_hashes(shard: int) -> np.ndarray:
        """0 for punctuation."""
        words = read_table(corpus.folder / corpus.shards[shard].types_path, ["word"])["word"]
        return string_hashes(words.fill_null("").to_pylist()) * words.is_valid().to_numpy()

    groups = corpus.groups() if len(documents) else []
    numbers = np.arange(len(groups))
    for number in np.random.default_rng(0).permutation(numbers) if shuffled else numbers:
        group = groups[number]
        shard = corpus.shards[group.shard]
        owners = read_documents_of(corpus.folder, shard, group.number)[0]
        rows = np.flatnonzero(is_among(owners, documents))
        if not len(rows):
            continue
        windows = read_group(corpus.folder, shard, group.number, sentences=False).take(rows)
        words = word_hashes(group.shard)[windows.tokens]
        owners, places = np.repeat(owners[rows], windows.lengths), np.flatnonzero(words)
        first, second = places[:-1], places[1:]
        pairs = _Pairs(owners[first], words[first], words[second], second == first + 1)
        if (within := owners[first] == owners[second]).any():
            yield _Pairs(*(values[within] for values in pairs))
