"""The distinct spans of a text, found without a Python object for each span.

A span of up to eight bytes, as most are, is compared as one number. No span holds a zero byte.
"""

import numpy as np
import pyarrow as pa

from wordvec.storage.tables import arrow_of

_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)] + [0], "<u8")


class Spans:
    """Collects spans, a piece of text at a time."""

    def __init__(self) -> None:
        self._short: list[pa.Array] = []  # every span; 0 stands for a long one
        self._long: list[pa.Array] = []

    def add(self, text: str, starts: np.ndarray, ends: np.ndarray) -> None:
        """In code points, in rising order; each span ends before the text does."""
        data = text.encode("utf-8", "surrogatepass")
        if len(data) != len(text):
            first_bytes = np.flatnonzero(np.frombuffer(data, np.int8) >= -64)
            starts, ends = first_bytes[starts], first_bytes[ends]
        lengths = ends - starts
        numbers = np.ndarray(len(data), "<u8", data + bytes(8), strides=1)[starts]
        self._short.append(arrow_of(numbers & _MASKS.take(lengths, mode="clip")))

        long = np.flatnonzero(lengths > 8)
        edges = np.zeros(2 * len(long) + 1, np.int64)
        edges[1::2], edges[2::2] = starts[long], ends[long]
        gaps_and_spans = pa.LargeStringArray.from_buffers(
            len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(data)
        )
        self._long.append(gaps_and_spans.take(arrow_of(np.arange(1, len(edges) - 1, 2))))

    def distinct(self) -> tuple[list[str], np.ndarray]:
        """Each spelling once, and every span's index among them."""
        numbers, ids = _encoded([arrow_of(_MASKS[:1]), *self._short])  # so that 0 comes first
        words, long_ids = _encoded(self._long)
        short = np.from_dlpack(numbers).view("S8")[1:].tolist()
        ids = ids[1:]
        ids[np.flatnonzero(ids == 0)] = long_ids + len(numbers)
        ids -= 1
        return [*map(bytes.decode, short), *words.to_pylist()], ids


def _encoded(arrays: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    chunks = pa.chunked_array(arrays).dictionary_encode().chunks
    ids = np.concatenate([np.zeros(0, np.int32), *(np.from_dlpack(c.indices) for c in chunks)])
    return chunks[-1].dictionary if chunks else arrays[0], ids
