"""Phrases: runs of tokens that count as one word, such as `new_york`.

A run is known by a key, which is folded from its tokens' hashes. Where runs overlap, the earlier
one wins; of those that start together, the longest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.windows import Windows, find_rows, offsets_of, spread
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.tables import read_table

PHRASES = "phrases"
"""Their role in a model."""

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def extended(keys: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The keys of runs with one more token. A single token's key is its hash."""
    return keys * _MULTIPLIER + hashes


class Matches(NamedTuple):
    """In the order of the text."""

    starts: np.ndarray
    lengths: np.ndarray
    phrases: np.ndarray

    def take(self, which: np.ndarray) -> "Matches":
        return Matches(*(column[which] for column in self))

    def without_overlaps(self) -> "Matches":
        ends = self.starts + self.lengths
        in_doubt = np.flatnonzero(self.starts[1:] < np.maximum.accumulate(ends)[:-1]) + 1
        kept, reach = np.ones(len(ends), bool), 0
        for at in in_doubt.tolist():
            reach = ends[at - 1] if kept[at - 1] else reach
            kept[at] = self.starts[at] >= reach
        return self.take(kept)

    def later_tokens(self) -> np.ndarray:
        """The places of all but each match's first."""
        return spread(self.starts + 1, self.lengths - 1)


@dataclass(frozen=True)
class Phrases:
    table: pa.Table
    """`word`, `key`, `first` (its first token's hash) and `length`, sorted by key."""

    @classmethod
    def of(cls, words: Sequence[str], runs: Windows) -> "Phrases":
        """Each word's run holds its tokens' hashes. Of words with one run, the first counts."""
        starts, lengths = runs.bounds[:-1], runs.lengths
        keys = runs.tokens[starts]
        for step in range(1, lengths.max(initial=0)):
            longer = lengths > step
            keys[longer] = extended(keys[longer], runs.tokens[starts[longer] + step])
        columns = {"key": keys, "first": runs.tokens[starts], "length": lengths}
        return cls.joined([pa.table({"word": pa.array(words, pa.large_string())} | columns)])

    @classmethod
    def of_model(cls, model: ModelFolder) -> "Phrases | None":
        return cls(read_table(model.path(PHRASES))) if model.has(PHRASES) else None

    @classmethod
    def joined(cls, tables: Sequence[pa.Table]) -> "Phrases":
        table = pa.concat_tables(tables)
        return cls(table.take(np.unique(table["key"].to_numpy(), return_index=True)[1]))

    @cached_property
    def keys(self) -> np.ndarray:
        return np.asarray(self.table["key"].to_numpy())

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.unique(self.table["first"].to_numpy())

    @cached_property
    def _longest(self) -> int:
        return int(self.table["length"].to_numpy().max(initial=0))

    def may_start(self, hashes: np.ndarray) -> np.ndarray:
        return find_rows(self._firsts, hashes) >= 0

    def find(self, windows: Windows, hashes: np.ndarray, may_start: np.ndarray) -> Matches:
        """The longest phrase at each place. The tokens index `hashes` and `may_start`."""
        starts = np.flatnonzero(may_start[windows.tokens])
        room = windows.bounds[windows.bounds.searchsorted(starts, "right")] - starts
        keys = hashes[windows.tokens[starts]]
        lengths, phrases = np.zeros_like(starts), np.zeros_like(starts)
        for length in range(2, self._longest + 1):
            keys = extended(keys, hashes[windows.tokens.take(starts + length - 1, mode="clip")])
            rows = find_rows(self.keys, keys)
            is_match = (rows >= 0) & (length <= room)
            lengths[is_match], phrases[is_match] = length, rows[is_match]
        return Matches(starts, lengths, phrases).take(lengths > 0)

    def join(
        self, types: list[str], words: list[str], windows: Windows
    ) -> tuple[list[str], Windows]:
        """With each phrase as one token of a new type. `words` has each type's word."""
        hashes = string_hashes(words)
        found = self.find(windows, hashes, self.may_start(hashes)).without_overlaps()
        distinct, numbers = np.unique(found.phrases, return_inverse=True)
        tokens, stays = windows.tokens.copy(), np.ones(len(windows.tokens), bool)
        tokens[found.starts], stays[found.later_tokens()] = len(types) + numbers, False
        names = self.table["word"].take(distinct).to_pylist()
        return types + names, Windows(tokens[stays], offsets_of(stays)[windows.bounds])
