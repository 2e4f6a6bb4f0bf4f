"""The one table that training updates, and how often each of its rows is touched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordvec.cbow.batch import SHARED, Layout, Odds
from wordvec.cbow.settings import CbowSettings
from wordvec.cbow.subwords import WordGrams, find_grams
from wordvec.corpus.vocabulary import Vocabulary

_CACHE_LINE = 16  # floats
_MOST_UPDATES_AT_ONCE = 16
_NOISE_POWER = 0.6  # word2vec has 0.75; this draws more rare words, and scores higher
_CONTEXT_RATE = 0.5  # CBOW gives each context word the whole gradient, so they learn slower


def padded(dim: int) -> int:
    return -(-dim // _CACHE_LINE) * _CACHE_LINE


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    memory = np.zeros(rows * width + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data // 4 % _CACHE_LINE
    return memory[start : start + rows * width].reshape(rows, width)


@dataclass(frozen=True)
class Tables:
    """Rows in order: the words' inputs, the n-grams', the words' outputs."""

    words: Vocabulary
    grams: Vocabulary
    settings: CbowSettings

    @property
    def first_output(self) -> int:
        return len(self.words) + len(self.grams)

    @property
    def rows(self) -> int:
        return self.first_output + len(self.words)

    def split(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """Views of a table's three parts, without the padding."""
        parts = np.split(table[:, : self.settings.dim], [len(self.words), self.first_output])
        return dict(zip(("input", "grams", "output"), parts, strict=True))

    def initial(self) -> np.ndarray:
        dim = self.settings.dim
        table = aligned_zeros(self.rows, padded(dim))
        inputs = table[: self.first_output]
        np.random.default_rng(self.settings.seed).random(dtype=np.float32, out=inputs)
        inputs -= 0.5
        inputs *= 2 / dim
        inputs[:, dim:] = 0
        return table

    @cached_property
    def word_grams(self) -> WordGrams:
        return find_grams(self.words.words, self.grams)

    @cached_property
    def _counts(self) -> np.ndarray:
        """In this corpus alone: a word that only the parent model saw is left as it is."""
        return self.words.table["recent"].to_numpy().astype(np.float64)

    @cached_property
    def keep(self) -> np.ndarray:
        """The chance that subsampling keeps each word."""
        if not self.settings.sample:
            return np.ones(len(self.words))
        ratio = self.settings.sample * self._counts.sum() / np.maximum(self._counts, 1)
        return np.minimum(1, np.sqrt(ratio) + ratio)

    @cached_property
    def noise_chances(self) -> np.ndarray:
        weights = self._counts**_NOISE_POWER
        return weights / weights.sum()

    def odds(self) -> Odds:
        size = max(1 << 20, 16 * len(self.words))
        edges = np.rint(np.cumsum(self.noise_chances) * size).astype(np.int64)
        noise = np.repeat(np.arange(len(self.words), dtype=np.int32), np.diff(edges, prepend=0))
        return Odds(np.append(self.keep, 0).astype(np.float32), noise)

    def updates_per_position(self) -> np.ndarray:
        """For each row, how often a position updates it, on average."""
        kept = self._counts * self.keep
        kept /= kept.sum()
        bounds, ids = self.word_grams
        grams = np.bincount(ids, np.repeat(kept, np.diff(bounds)), len(self.grams))
        outputs = kept + self.settings.negatives * self.noise_chances
        return np.concatenate([kept, grams, outputs])

    def layout(self, table: np.ndarray, positions_in_flight: int) -> Layout:
        # Updates that were all computed from one stale row add up and overshoot. So the rate of a
        # row falls once it expects more than a few of them among the positions in flight.
        at_once = self.updates_per_position() * positions_in_flight
        damping = _MOST_UPDATES_AT_ONCE / np.maximum(at_once, _MOST_UPDATES_AT_ONCE)
        if self.settings.architecture == "cbow":
            damping[: self.first_output] *= _CONTEXT_RATE
        return Layout(
            table=table,
            damping=damping.astype(np.float32),
            gram_bounds=self.word_grams.bounds.astype(np.int32),
            gram_rows=(self.word_grams.ids + len(self.words)).astype(np.int32),
            first_output=self.first_output,
            context_size=self.settings.window,
            noise_weight=self.settings.negatives / SHARED,
            skipgram=self.settings.architecture == "skipgram",
        )

    def word_inputs(self, weights: dict[str, np.ndarray]) -> np.ndarray:
        """Each word's input vector: the mean of its own row and its n-grams'."""
        if not len(self.grams):
            return weights["input"]
        from scipy.sparse import csr_array

        bounds, ids = self.word_grams
        uses = csr_array(
            (np.ones(len(ids), np.float32), ids, bounds), (len(self.words), len(self.grams))
        )
        rows = (1 + np.diff(bounds)[:, None]).astype(np.float32)
        return (weights["input"] + uses @ weights["grams"]) / rows
