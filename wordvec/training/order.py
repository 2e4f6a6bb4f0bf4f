"""The order in which text is trained on: a function of the seed, whatever the worker count.

Each epoch shuffles the corpus's row groups and deals them into decks; each deck shuffles its
windows. Epochs follow one another in one endless stream of tokens, so a position in that stream
is all that a checkpoint needs, and a worker's share of a round is a range of positions.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, tee
from typing import NamedTuple

import numpy as np

from wordvec.corpus.ahead import ahead
from wordvec.corpus.corpus import Corpus, Split
from wordvec.corpus.shard import read_group
from wordvec.corpus.windows import Windows, join, offsets_of

_DECK_GROUPS = 32
_MOST_KEPT_TOKENS = 1 << 26


class _Cut(NamedTuple):
    deck: tuple[int, int]  # the epoch, and the deck's number in it
    start: int
    stop: int


@dataclass(frozen=True)
class Intake:
    """What a model reads of a corpus."""

    split: Split
    encode: Callable[[int, np.ndarray], np.ndarray]
    """Turns a shard's number and its type ids into the model's ids."""
    sentences: bool = False
    threads: int = 1
    keeps_text: bool = False
    """Whether a small corpus stays in memory for later epochs, where reading is the slow part."""
    rewrite: Callable[[Windows], Windows] | None = None
    """Changes the model's ids, and leaves the windows as long as they are."""


class Stream:
    def __init__(self, corpus: Corpus, intake: Intake, seed: int) -> None:
        self._corpus, self._intake, self._seed = corpus, intake, seed
        self._groups = corpus.groups(intake.split)
        self._sizes = np.array([group.tokens for group in self._groups])
        self._deal = lru_cache(maxsize=4)(self._shuffle_groups)
        self.epoch_tokens = int(self._sizes.sum())
        is_kept = intake.keeps_text and self.epoch_tokens <= _MOST_KEPT_TOKENS
        self._group = lru_cache(maxsize=None if is_kept else 0)(self._read_group)

    def read(self, ranges: Iterable[tuple[int, int]]) -> Iterator[Windows]:
        """For each range of positions, in rising order, the windows that start in it."""
        return ahead(join, self._parts(ranges))

    def _parts(self, ranges: Iterable[tuple[int, int]]) -> Iterator[list[Windows]]:
        plans, lookahead = tee(list(self._cuts(start, stop)) for start, stop in ranges)
        needed = (deck for deck, _ in groupby(cut.deck for cuts in lookahead for cut in cuts))
        decks = ahead(self._read_deck, needed, self._intake.threads)
        current, windows = None, join([])
        for cuts in plans:
            parts = []
            for cut in cuts:
                if cut.deck != current:
                    current, windows = cut.deck, next(decks)
                parts.append(windows.starting_in(cut.start, cut.stop))
            yield parts

    def _shuffle_groups(self, epoch: int) -> tuple[list[np.ndarray], np.ndarray]:
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._groups))
        decks = np.array_split(order, -(-len(order) // _DECK_GROUPS))
        return decks, offsets_of(np.array([self._sizes[deck].sum() for deck in decks]))

    def _cuts(self, start: int, stop: int) -> Iterator[_Cut]:
        while start < stop:
            epoch, offset = divmod(start, self.epoch_tokens)
            edges = self._deal(epoch)[1]
            number = int(np.searchsorted(edges, offset, "right")) - 1
            length = min(stop - start, int(edges[number + 1]) - offset)
            within = offset - int(edges[number])
            yield _Cut((epoch, number), within, within + length)
            start += length

    def _read_deck(self, deck: tuple[int, int]) -> Windows:
        epoch, number = deck
        windows = join([self._group(i) for i in self._deal(epoch)[0][number].tolist()])
        rng = np.random.default_rng([self._seed, epoch, number + 1])
        return windows.take(rng.permutation(len(windows)))

    def _read_group(self, number: int) -> Windows:
        group = self._groups[number]
        shard = self._corpus.shards[group.shard]
        windows = read_group(
            self._corpus.folder, shard, group.number, sentences=self._intake.sentences
        )
        windows = windows.with_tokens(self._intake.encode(group.shard, windows.tokens))
        return self._intake.rewrite(windows) if self._intake.rewrite else windows
