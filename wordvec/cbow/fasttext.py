"""The word vectors of a fastText .bin file.

It holds a row for each word, and hash buckets of rows for character n-grams. A word's vector is the
mean of its own row and those of the n-grams of `<word>`.
"""

import struct
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from wordvec.corpus.windows import offsets_of
from wordvec.errors import UserError

MAGIC = struct.pack("<i", 793712314)

_END_OF_LINE = b"</s>"  # it has no n-grams
_WORDS_AT_ONCE = 50_000
_FNV_START, _FNV_PRIME = 2166136261, np.uint32(16777619)


class _Grams(NamedTuple):
    shortest: int
    longest: int
    buckets: int


def read_fasttext(path: Path, stream: IO[bytes]) -> tuple[list[bytes], np.ndarray]:
    def take(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise UserError(f"{path} is a fastText model that is cut short.")
        return data

    def numbers(layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, take(struct.calcsize(layout)))

    _, version, dim, *_, model, buckets, shortest, longest, _, _ = numbers("<14id")
    entries, word_count, _, _, pruned = numbers("<3i2q")
    words = []
    for _ in range(entries):
        words.append(b"".join(iter(lambda: take(1), b"\0")))
        take(9)  # its count and its kind
    if pruned >= 0 or take(1) != b"\0":
        raise UserError(f"{path} is a quantized fastText model; import its .bin or .vec file.")
    rows, columns = numbers("<2q")
    if (rows, columns) != (word_count + buckets, dim) or min(word_count, buckets, dim - 1) < 0:
        raise UserError(f"{path} begins like a fastText model, but its sizes do not agree.")
    table = bytearray()
    while len(table) < 4 * rows * dim:
        table += take(min(1 << 24, 4 * rows * dim - len(table)))

    has_grams = buckets > 0 and not (version == 11 and model == 3)  # old classifiers had none
    grams = _Grams(shortest, longest if has_grams else 0, buckets)
    return words[:word_count], _word_vectors(
        words[:word_count], np.frombuffer(table, "<f4").reshape(rows, dim), grams
    )


def _word_vectors(words: list[bytes], table: np.ndarray, grams: _Grams) -> np.ndarray:
    from scipy.sparse import csr_array

    vectors, bucket_rows = table[: len(words)].copy(), table[len(words) :]
    for first in range(0, len(words) if grams.longest > 0 else 0, _WORDS_AT_ONCE):
        some = words[first : first + _WORDS_AT_ONCE]
        owners, hashes = _gram_hashes(some, grams)
        places = (owners, hashes % np.uint32(grams.buckets))
        uses = csr_array((np.ones(len(owners), np.float32), places), (len(some), grams.buckets))
        block = vectors[first : first + len(some)]
        block += uses @ bucket_rows
        block /= 1 + np.bincount(owners, minlength=len(some))[:, None]
    return vectors


def _gram_hashes(words: list[bytes], grams: _Grams) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's word, and its FNV-1a hash. All n-grams grow at once, a byte at a time."""
    marked = [b"" if word == _END_OF_LINE else b"<" + word + b">" for word in words]
    bounds = offsets_of(np.array(list(map(len, marked))))
    data = np.frombuffer(b"".join(marked) + b"<", np.int8)  # fastText hashes signed bytes
    starts_a_character = data >= -64
    at = np.flatnonzero(starts_a_character[:-1])
    owners = bounds.searchsorted(at, "right") - 1
    hashes, lengths = np.full(len(at), _FNV_START, np.uint32), np.zeros(len(at), np.int64)
    found = [(owners[:0], hashes[:0])]
    while len(at):
        hashes = (hashes ^ data[at].astype(np.uint32)) * _FNV_PRIME
        at = at + 1
        is_whole, has_ended = starts_a_character[at], at == bounds[owners + 1]
        lengths += is_whole
        is_a_bracket = (lengths == 1) & (has_ended | (at == bounds[owners] + 1))
        counts = is_whole & (lengths >= grams.shortest) & ~is_a_bracket
        found.append((owners[counts], hashes[counts]))
        goes_on = ~has_ended & (lengths < grams.longest)
        at, owners, hashes, lengths = (a[goes_on] for a in (at, owners, hashes, lengths))
    return np.concatenate([o for o, _ in found]), np.concatenate([h for _, h in found])
