"""Choosing the words that a model gives rows to."""

import os

import numpy as np
import pyarrow as pa

from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import TooSmallError, UserError
from wordvec.training.settings import TrainSettings


def default_min_count(tokens: int) -> int:
    """In a small corpus the rare words are the ones that people search for."""
    return 5 if tokens >= 5_000_000 else 2 if tokens >= 1_000_000 else 1


def choose_vocabulary(
    counted: Vocabulary, settings: TrainSettings, parent: Vocabulary | None
) -> Vocabulary:
    """The parent's words and the corpus's frequent ones.

    `count` includes what the parent saw; the extra column `recent` counts this corpus alone.
    """
    assert settings.min_count is not None
    chosen = counted.top(min_count=settings.min_count, size=settings.max_vocab)
    if parent is not None:
        known = parent.find(counted.table["word"]) >= 0
        new = ~known & (counted.counts >= settings.min_count)
        new &= np.cumsum(new) <= settings.max_vocab - len(parent)
        chosen = Vocabulary(parent.table.select(["word", "count"])).plus(
            Vocabulary(counted.table.filter(known | new))
        )
    recent = np.append(counted.counts, 0)[counted.find(chosen.table["word"])]
    if np.count_nonzero(recent) < 2:
        if len(counted) < 2:
            raise TooSmallError("the corpus has fewer than two different words; add text.")
        raise TooSmallError(
            f"fewer than two words occur {settings.min_count} times or more in the corpus; "
            f"lower --min-count to {counted.counts[1]}."
        )
    return Vocabulary(chosen.table.append_column("recent", pa.array(recent)))


def check_fits(needed_bytes: int, remedy: str) -> None:
    """Refuse tables that this machine cannot hold, before any time is spent on them."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed_bytes > memory:
        raise UserError(
            f"training needs {needed_bytes / 2**30:,.0f} GiB of memory and a worker's machine has "
            f"{memory / 2**30:,.0f}; {remedy}."
        )


def carry_rows(new: np.ndarray, names: Vocabulary, old: np.ndarray, old_names: Vocabulary) -> None:
    """Copy into `new` the rows of the words that the old table has too."""
    found = old_names.find(names.table["word"])
    new[found >= 0] = old[found[found >= 0]]
