"""Windows: runs of tokens of bounded length that never cross a document."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wordvec.storage.tables import arrow_of

WINDOW_TOKENS = 1024


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """The edges of runs with these lengths when they lie end to end."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spread(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices `start:start + length` of every run, end to end."""
    offsets = offsets_of(lengths)
    indices = np.repeat(starts - offsets[:-1], lengths)
    indices += np.arange(offsets[-1])
    return indices


def find_rows(table_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place among a table's sorted keys, or -1."""
    if not len(table_keys):
        return np.full(len(keys), -1)
    rows = np.minimum(table_keys.searchsorted(keys), len(table_keys) - 1)
    return np.where(table_keys[rows] == keys, rows, -1)


def as_binary(values: np.ndarray, bounds: np.ndarray) -> pa.Array:
    """Each run's bytes, which Arrow copies and Parquet decodes several times faster than lists."""
    buffers = [
        None,
        pa.py_buffer(bounds * values.itemsize),
        pa.py_buffer(np.ascontiguousarray(values)),
    ]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)


def from_binary(runs: pa.Array, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """The values and bounds of a `large_binary` array that is not a slice."""
    _, offsets, data = runs.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(runs) + 1) // dtype.itemsize
    return np.frombuffer(data or b"", dtype, bounds[-1]), bounds


@dataclass(frozen=True)
class Windows:
    """Window `i` is `tokens[bounds[i]:bounds[i + 1]]`."""

    tokens: np.ndarray
    bounds: np.ndarray
    sentence_ends: np.ndarray | None = None
    """True at each sentence's last token. `None` where the reader did not ask for sentences."""

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def take(self, which: np.ndarray) -> "Windows":
        def taken(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return from_binary(as_binary(values, self.bounds).take(arrow_of(which)), values.dtype)

        ends = self.sentence_ends
        return Windows(*taken(self.tokens), None if ends is None else taken(ends)[0])

    def starting_in(self, start: int, stop: int) -> "Windows":
        """The windows whose first token lies in `start:stop`. Adjacent ranges share none."""
        first, last = np.searchsorted(self.bounds[:-1], [start, stop])
        bounds = self.bounds[first : last + 1]
        span, ends = slice(bounds[0], bounds[-1]), self.sentence_ends
        return Windows(self.tokens[span], bounds - bounds[0], None if ends is None else ends[span])

    def with_tokens(self, tokens: np.ndarray) -> "Windows":
        return replace(self, tokens=tokens)

    def sentences(self) -> "Windows":
        """The same tokens, with each sentence as a window of its own."""
        assert self.sentence_ends is not None
        ends = self.sentence_ends.copy()
        ends[self.bounds[self.bounds > 0] - 1] = True
        return Windows(self.tokens, np.append(0, np.flatnonzero(ends) + 1))


def join(parts: Sequence[Windows]) -> Windows:
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return Windows(np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, bool))
    ends = [part.sentence_ends for part in parts if part.sentence_ends is not None]
    return Windows(
        np.concatenate([part.tokens for part in parts]),
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate(ends) if ends else None,
    )


def cut_runs(bounds: np.ndarray, preferred: np.ndarray, limit: int) -> np.ndarray:
    """Drop empty runs and cut those over `limit`, at the last `preferred` edge that fits."""
    cuts = []
    for run in np.flatnonzero(np.diff(bounds) > limit):
        start = bounds[run]
        while bounds[run + 1] - start > limit:
            fitting = np.searchsorted(preferred, start + limit, "right")
            edge = preferred[fitting - 1] if fitting else start
            start = edge if edge > start else start + limit
            cuts.append(start)
    edges = np.sort(np.concatenate([bounds, np.array(cuts, np.int64)]))
    return edges[np.diff(edges, prepend=-1) > 0]
