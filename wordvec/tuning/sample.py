"""The text that `tune` learns from: all of a corpus, or a fair sample of bounded size.

Its documents are the corpus's windows, so a very long document counts as several.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Lookup
from wordvec.corpus.windows import Windows, cut_runs, find_rows, offsets_of
from wordvec.errors import TooSmallError
from wordvec.models.term_runs import TermRuns, count_terms, rarity, saturated
from wordvec.text.terms import STOP_WEIGHT, TERM_KEYS, stop_keys
from wordvec.training.order import Intake, Stream
from wordvec.tuning.settings import TuneSettings

LEAD, SATURATION = 3.0, 1.5

MOST_TOKENS, _MOST_DOCUMENTS = 16_000_000, 250_000


@dataclass(frozen=True)
class Texts:
    """Texts as tokens."""

    types: list[str]
    windows: Windows

    @cached_property
    def terms(self) -> TermRuns:
        return TermRuns.of(self.types, self.windows, "stems")


def read_sample(corpus: Corpus, lookup: Lookup, settings: TuneSettings) -> Texts:
    stream = Stream(corpus, Intake("all", lookup.rows_in_shard, sentences=True), settings.seed)
    (windows,) = stream.read([(0, min(MOST_TOKENS, stream.epoch_tokens))])
    if settings.chunk_tokens:
        bounds = cut_runs(windows.bounds, windows.sentences().bounds, settings.chunk_tokens)
        windows = replace(windows, bounds=bounds)
    windows = windows.starting_in(0, windows.bounds[min(len(windows), _MOST_DOCUMENTS)])
    types, _, ids = lookup.resolve(windows.tokens)
    return Texts(types, windows.with_tokens(ids.astype(np.int32)))


class Terms:
    """The terms that get a row, with their weights."""

    def __init__(self, sample: Texts, others: Sequence[Texts], settings: TuneSettings) -> None:
        """All terms of `others` get one, and those of the sample that are frequent enough."""
        assert settings.min_count is not None
        keys, runs = sample.terms
        counts = np.bincount(runs.tokens, minlength=len(keys))
        commonest = np.argsort(-counts, kind="stable")[: settings.max_vocab]
        frequent = keys[commonest[counts[commonest] >= settings.min_count]]
        if len(frequent) < 2:
            raise TooSmallError(
                f"fewer than two terms occur {settings.min_count} times or more in the corpus; "
                "add text or lower --min-count."
            )
        self.keys = np.unique(np.concatenate([frequent, *(texts.terms.keys for texts in others)]))
        documents = self.runs_of(sample)
        holders = np.bincount(count_terms(documents, len(self)).indices, minlength=len(self))
        self.weights = rarity(holders, len(documents)).astype(np.float32)
        self.weights[np.isin(self.keys, stop_keys())] *= STOP_WEIGHT
        self.unseen_weight = float(rarity(np.array(1), len(documents)))

    def __len__(self) -> int:
        return len(self.keys)

    def runs_of(self, texts: Texts) -> Windows:
        """Each text's terms as rows. Terms without a row are left out."""
        keys, runs = texts.terms
        rows = find_rows(self.keys, keys).astype(np.int32)[runs.tokens]
        return Windows(rows[rows >= 0], offsets_of(rows >= 0)[runs.bounds])

    def of_types(self, types: Sequence[str]) -> np.ndarray:
        """For each type, the row of the term that stands for all of it, or -1."""
        keys, counts = TERM_KEYS["stems"].of(types)
        rows, has_terms = np.full(len(types), -1), counts > 0
        rows[has_terms] = find_rows(self.keys, keys[offsets_of(counts)[:-1][has_terms]])
        return rows

    def weighted(self, counts: csr_array) -> csr_array:
        """What multiplies each row in each text's sum."""
        values = saturated(counts.data, SATURATION) * self.weights[counts.indices]
        return csr_array((values, counts.indices, counts.indptr), counts.shape)
