"""A shard: one Parquet file of windows and one of the types that their ids point to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.windows import (
    WINDOW_TOKENS,
    Windows,
    as_binary,
    cut_runs,
    from_binary,
    offsets_of,
)
from wordvec.storage.files import key_of, replacing
from wordvec.storage.names import Key
from wordvec.storage.tables import open_parquet, write_table
from wordvec.storage.tasks import Receipt, TaskFiles
from wordvec.storage.token_rules import TokenRules
from wordvec.text.sentences import sentence_ends
from wordvec.text.tokenizer import Tokenizer

SHARDS = "shards"
"""The folder, within a corpus, of its shards and its tasks' files."""

GROUP_TOKENS = 1 << 16
"""A row group holds about this many tokens. It is the unit that training shuffles."""

_HELD_OUT_ONE_IN = 100
_TOKEN, _SENTENCE_END = np.dtype("<i4"), np.dtype("<i2")


class Shard(Receipt):
    """It is also the receipt of a task that makes exactly one."""

    key: Key
    """A hash of its documents, its token ids and the tokenizer."""
    documents: int
    types: int
    groups: tuple[int, ...]
    """The tokens in each row group that is meant for training."""
    held_out_groups: tuple[int, ...]
    """The same for the row groups after those, which hold the held-out windows."""

    @property
    def windows_path(self) -> str:
        return f"{SHARDS}/windows-{self.key}.parquet"

    @property
    def types_path(self) -> str:
        return f"{SHARDS}/types-{self.key}.parquet"

    def paths(self, files: TaskFiles) -> list[Path]:
        return [files.folder.parent / path for path in (self.windows_path, self.types_path)]


def _is_held_out(windows: Windows, types: Sequence[str]) -> np.ndarray:
    """Decided by a window's own tokens, so it stays held out wherever its text moves."""
    if not len(windows):
        return np.zeros(0, bool)
    hashes = np.add.reduceat(string_hashes(types)[windows.tokens], windows.bounds[:-1])
    return hashes % np.uint64(_HELD_OUT_ONE_IN) == 0


def _windows_table(windows: Windows, documents: np.ndarray, *, held_out: bool) -> pa.Table:
    assert windows.sentence_ends is not None
    ends = np.flatnonzero(windows.sentence_ends)
    end_bounds = np.searchsorted(ends, windows.bounds)
    within = ends + 1 - np.repeat(windows.bounds[:-1], np.diff(end_bounds))
    return pa.table(
        {
            "tokens": as_binary(windows.tokens.astype(_TOKEN, copy=False), windows.bounds),
            "sentence_ends": as_binary(within.astype(_SENTENCE_END), end_bounds),
            "document": documents,
            "held_out": np.full(len(windows), held_out),
        }
    )


def _write_groups(writer: pq.ParquetWriter, table: pa.Table, bounds: np.ndarray) -> tuple[int, ...]:
    starts = np.searchsorted(bounds, np.arange(0, bounds[-1], GROUP_TOKENS))
    edges = np.union1d(starts, [len(table)])
    for first, last in pairwise(edges):
        writer.write_table(table.slice(first, last - first))
    return tuple(np.diff(bounds[edges]).tolist())


def write_shard(folder: Path, texts: Sequence[str], rules: TokenRules) -> Shard:
    """Tokenize documents, cut them into windows and store them."""
    tokens = Tokenizer(rules).tokenize(texts)
    documents = Windows(tokens.ids, tokens.bounds, sentence_ends(tokens, texts))
    return _write_documents(folder, tokens.types, documents, string_hashes(texts), rules)


def write_token_shard(folder: Path, lists: pa.Array, rules: TokenRules) -> Shard:
    """For documents that are lists of tokens. Each is one sentence."""
    encoded = lists.flatten().dictionary_encode()
    types = list(map(Tokenizer(rules).normalize, encoded.dictionary.to_pylist()))
    ids, bounds = encoded.indices.to_numpy(), offsets_of(lists.value_lengths().to_numpy())
    ends = np.zeros(len(ids), bool)
    ends[bounds[bounds > 0] - 1] = True
    sums = np.zeros(len(ids) + 1, np.uint64)
    np.cumsum(string_hashes(types)[ids], out=sums[1:])
    return _write_documents(folder, types, Windows(ids, bounds, ends), np.diff(sums[bounds]), rules)


def _write_documents(
    folder: Path, types: list[str], documents: Windows, hashes: np.ndarray, rules: TokenRules
) -> Shard:
    assert documents.sentence_ends is not None
    edges = cut_runs(documents.bounds, np.flatnonzero(documents.sentence_ends) + 1, WINDOW_TOKENS)
    windows = replace(documents, bounds=edges)
    owners = hashes[np.searchsorted(documents.bounds, edges[:-1], "right") - 1]
    columns = {
        "type": pa.array(types, pa.large_string()),
        "word": pa.array(map(Tokenizer(rules).fold, types), pa.large_string()),
    }
    key = key_of(*(xxhash.xxh3_128_hexdigest(a.data) for a in (hashes, windows.tokens)), rules)
    held = _is_held_out(windows, types)
    return store_shard(folder, key, windows, pa.table(columns), owners, held, len(documents))


def store_shard(
    folder: Path,
    key: str,
    windows: Windows,
    types: pa.Table,
    documents: np.ndarray,
    held: np.ndarray,
    document_count: int,
) -> Shard:
    """`documents` and `held` say of each window whose it is, and whether it is held out."""
    training, held_out = (windows.take(np.flatnonzero(chosen)) for chosen in (~held, held))
    training_table = _windows_table(training, documents[~held], held_out=False)
    held_out_table = _windows_table(held_out, documents[held], held_out=True)
    shard = Shard(
        key=key, documents=document_count, types=len(types), groups=(), held_out_groups=()
    )
    with (
        replacing(folder / shard.windows_path) as partial,
        pq.ParquetWriter(
            partial,
            training_table.schema,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        ) as writer,
    ):
        groups = _write_groups(writer, training_table, training.bounds)
        held_out_groups = _write_groups(writer, held_out_table, held_out.bounds)
    for name, counted in {"count": windows, "held_out_count": held_out}.items():
        types = types.append_column(name, [np.bincount(counted.tokens, minlength=len(types))])
    write_table(folder / shard.types_path, types)
    return shard.model_copy(update={"groups": groups, "held_out_groups": held_out_groups})


@lru_cache(maxsize=256)
def _footer(path: Path) -> pq.FileMetaData:
    with open_parquet(path) as file:
        return file.metadata


def read_documents_of(
    folder: Path, shard: Shard, group: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each window of the shard, or of one row group: its document, and if it is held out."""
    with open_parquet(folder / shard.windows_path) as file:
        groups = range(file.num_row_groups) if group is None else [group]
        table = file.read_row_groups(groups, ["document", "held_out"])
    return table["document"].to_numpy(), table["held_out"].to_numpy()


def read_group(folder: Path, shard: Shard, group: int, *, sentences: bool) -> Windows:
    """One row group's windows, as ids into the shard's types."""
    path = folder / shard.windows_path
    with open_parquet(path, metadata=_footer(path), pre_buffer=False) as file:
        columns = ["tokens", "sentence_ends"] if sentences else ["tokens"]
        table = file.read_row_group(group, columns, use_threads=False)
    tokens, bounds = from_binary(table["tokens"].combine_chunks(), _TOKEN)
    if not sentences:
        return Windows(tokens, bounds)
    within, end_bounds = from_binary(table["sentence_ends"].combine_chunks(), _SENTENCE_END)
    ends = np.zeros(len(tokens), bool)
    ends[np.repeat(bounds[:-1], np.diff(end_bounds)) + within - 1] = True
    return Windows(tokens, bounds, ends)
