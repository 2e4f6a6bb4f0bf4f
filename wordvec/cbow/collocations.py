"""Learning which pairs of words are phrases, and training on them.

A pair is a phrase if it is frequent, and if its normalised pointwise mutual information is high:

    npmi(a, b) = log(p(a b) / (p(a) p(b))) / -log p(a b)

That is 0 for words that meet by chance, and 1 for words that are never apart.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.ahead import ahead
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.phrases import Phrases, extended
from wordvec.corpus.shard import Shard, read_group
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.corpus.windows import Windows, find_rows, join
from wordvec.storage.tables import read_table
from wordvec.text.terms import STOP_WORDS

_FEWEST_OCCURRENCES = 5
_MOST_PAIRS = 30_000_000  # beyond that, the rarest so far are forgotten
_THREADS = 2
_APART_ONE_IN = 4

_Counts = tuple[np.ndarray, np.ndarray]
"""Sorted pairs, each as `first * words + second`, and how often each occurs."""


def learn_phrases(
    corpus: Corpus, counted: Vocabulary, settings: CbowSettings, inherited: Phrases | None
) -> tuple[Phrases, Vocabulary]:
    """The phrases, and the counts of those that the corpus holds."""
    fewest = max(_FEWEST_OCCURRENCES, settings.min_count or 1)
    words = counted.top(min_count=1 if inherited else fewest, size=settings.max_vocab)
    pairs, counts = _count_pairs(corpus, words)
    first, second = np.divmod(pairs, max(1, len(words)))
    total, hashes = float(counted.counts.sum()), string_hashes(words.words)
    by_chance = words.counts[first] / total * words.counts[second]
    npmi = np.log(counts / by_chance) / np.log(total / counts)
    chosen = (counts >= fewest) & (npmi >= settings.phrase_threshold)
    if inherited:
        chosen |= find_rows(inherited.keys, extended(hashes[first], hashes[second])) >= 0

    parts = np.stack([first[chosen], second[chosen]], 1)
    names = [f"{words.words[a]}_{words.words[b]}" for a, b in parts.tolist()]
    learned = Phrases.of(names, Windows(hashes[parts.ravel()], 2 * np.arange(len(parts) + 1)))
    phrases = Phrases.joined([inherited.table, learned.table]) if inherited else learned
    return phrases, Vocabulary.of(names, counts[chosen])


def _count_pairs(corpus: Corpus, words: Vocabulary) -> _Counts:
    """A pair has two different words, no stop word, and nothing between them."""
    stop_words = words.find(pa.chunked_array([STOP_WORDS], pa.large_string()))
    usable = np.append(np.arange(len(words)), -1)
    usable[stop_words] = -1

    def count(shard: Shard) -> _Counts:
        types = read_table(corpus.folder / shard.types_path, ["word"])["word"]
        windows = join(list(_groups(corpus, shard)))
        ids = usable[words.find(types)][windows.tokens]
        is_pair = (ids[:-1] >= 0) & (ids[1:] >= 0) & (ids[:-1] != ids[1:])
        is_pair[windows.bounds[1:-1] - 1] = False
        at = np.flatnonzero(is_pair)
        return np.unique(ids[at] * len(words) + ids[at + 1], return_counts=True)

    found: list[_Counts] = []
    for counts in ahead(count, corpus.shards, _THREADS):
        found.append(counts)
        if sum(len(pairs) for pairs, _ in found[1:]) > _MOST_PAIRS // 2:
            found = [_summed(found)]
    return _summed(found)


def _groups(corpus: Corpus, shard: Shard) -> Iterator[Windows]:
    for number in range(len(shard.groups + shard.held_out_groups)):
        yield read_group(corpus.folder, shard, number, sentences=False)


def _summed(found: list[_Counts]) -> _Counts:
    pairs, counts = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(pairs, kind="stable")  # it merges sorted runs quickly
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    pairs, counts = pairs[order[starts]], np.add.reduceat(counts[order], starts)
    if len(pairs) <= _MOST_PAIRS:
        return pairs, counts
    kept = counts > np.partition(counts, -_MOST_PAIRS)[-_MOST_PAIRS]
    return pairs[kept], counts[kept]


class PhraseJoiner:
    """Puts phrases into windows of word ids, which keep their lengths: -1 fills the gaps."""

    def __init__(self, phrases: Phrases, words: Vocabulary) -> None:
        self._phrases, self._ids = phrases, words.find(phrases.table["word"])
        self._hashes = np.append(string_hashes(words.words), np.uint64(0))  # the last is for -1
        self._may_start = phrases.may_start(self._hashes)

    def __call__(self, windows: Windows) -> Windows:
        """Some occurrences stay apart, or `francisco` would never be trained."""
        found = self._phrases.find(windows, self._hashes, self._may_start)
        rng = np.random.default_rng(len(windows.tokens))
        found = found.take(rng.integers(_APART_ONE_IN, size=len(found.starts)) > 0)
        found, tokens = found.without_overlaps(), windows.tokens.copy()
        tokens[found.starts], tokens[found.later_tokens()] = self._ids[found.phrases], -1
        return windows.with_tokens(tokens)
