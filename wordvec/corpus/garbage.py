"""Which new documents look like garbage. A night then tries whether they do harm.

Both signs come from pairs of adjacent tokens, and are set against the text of earlier nights.

- Order: in any language and on any topic, a pair occurs elsewhere more often than its reverse does.
  Shuffled words, dumps of codes and most broken exports lack that.
- Familiarity: the share of a document's pairs that earlier text holds too. A new topic lacks that
  too, so it is the weaker sign.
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
_LEAST_USUAL_ORDER = 0.1  # below it, the collection itself is bags of words
_LOW_ORDER, _LOW_FAMILIARITY = 0.3, 0.6  # as shares of the usual
_BENEFIT_OF_DOUBT = 3  # imagined usual pairs, as a few pairs prove nothing
_FIRST_PLACE = np.uint64(0x9E3779B97F4A7C15)


class Suspects(NamedTuple):
    """Documents' hashes, sorted."""

    likely: np.ndarray
    possible: np.ndarray
    """These include the likely ones."""
    likely_share: float
    """Of the corpus's tokens."""


class _Pairs(NamedTuple):
    documents: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    @property
    def halves(self) -> np.ndarray:
        """A document is compared with the half that it is not in, so never with itself."""
        return self.documents % np.uint64(2) == 0


class _Counts:
    """How often each pair occurs in the other half of some text."""

    def __init__(self, *samples: _Pairs) -> None:
        pairs = _joined(list(samples))
        self._halves = {
            half: np.unique(pairs.forward[pairs.halves != half], return_counts=True)
            for half in (False, True)
        }

    def of(self, keys: np.ndarray, halves: np.ndarray) -> np.ndarray:
        found = np.zeros(len(keys), np.int64)
        for half, (known, counts) in self._halves.items():
            found[halves == half] = np.append(counts, 0)[find_rows(known, keys[halves == half])]
        return found


def find_suspects(corpus: Corpus, earlier: np.ndarray, new: np.ndarray) -> Suspects:
    """`earlier` and `new` are sorted hashes of documents."""
    reference = _sample(corpus, earlier)
    if not len(reference.documents) or not len(new):
        return Suspects(new[:0], new[:0], 0)
    in_earlier, in_both = _Counts(reference), _Counts(reference, _sample(corpus, new))

    def signs(pairs: _Pairs) -> np.ndarray:
        """(2, pairs): order and familiarity."""
        forward, backward = (in_both.of(keys, pairs.halves) for keys in pairs[1:])
        familiar = in_earlier.of(pairs.forward, pairs.halves) > 0
        return np.stack([np.sign(forward - backward), familiar])

    usual = signs(reference).mean(1, keepdims=True)
    sums, sizes = np.zeros((2, len(new))), np.zeros(len(new))
    for pairs in _pairs(corpus, new):
        owners = new.searchsorted(pairs.documents)
        np.add.at(sizes, owners, 1)
        for own_sums, values in zip(sums, signs(pairs).astype(float), strict=True):
            np.add.at(own_sums, owners, values)
    order, familiarity = (sums + _BENEFIT_OF_DOUBT * usual) / (sizes + _BENEFIT_OF_DOUBT)
    usual_order, usual_familiarity = usual[:, 0]
    likely = unfamiliar = familiarity < _LOW_FAMILIARITY * usual_familiarity
    if usual_order >= _LEAST_USUAL_ORDER:
        likely = order < _LOW_ORDER * usual_order
    return Suspects(new[likely], new[likely | unfamiliar], sizes[likely].sum() / corpus.tokens())


def _joined(parts: list[_Pairs]) -> _Pairs:
    nothing = _Pairs(*np.zeros((3, 0), np.uint64))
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
    def type_hashes(shard: int) -> np.ndarray:
        types = read_table(corpus.folder / corpus.shards[shard].types_path, ["type"])
        return string_hashes(types["type"].to_pylist())

    groups = corpus.groups()
    numbers = np.arange(len(groups))
    for number in np.random.default_rng(0).permutation(numbers) if shuffled else numbers:
        group = groups[number]
        shard = corpus.shards[group.shard]
        owners = read_documents_of(corpus.folder, shard, group.number)[0]
        rows = np.flatnonzero(is_among(owners, documents))
        if len(rows):
            windows = read_group(corpus.folder, shard, group.number, sentences=False).take(rows)
            tokens = type_hashes(group.shard)[windows.tokens]
            owners = np.repeat(owners[rows], windows.lengths)
            at = np.flatnonzero((owners[:-1] == owners[1:]) & (tokens[:-1] != tokens[1:]))
            first, second = tokens[at], tokens[at + 1]
            yield _Pairs(owners[at], first * _FIRST_PLACE + second, second * _FIRST_PLACE + first)
