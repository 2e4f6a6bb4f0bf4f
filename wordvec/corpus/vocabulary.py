"""A model's words with their counts, and the map from a corpus's types to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec.corpus.corpus import Corpus, Split
from wordvec.corpus.shard import Shard
from wordvec.corpus.windows import offsets_of
from wordvec.storage.files import replacing, stored
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.paths import mapped
from wordvec.storage.tables import read_table, write_table

Spelling = Literal["word", "type"]
"""Words are folded to lower case and leave out punctuation; types are tokens as they stand."""

_MERGE_ROWS = 4_000_000


@dataclass(frozen=True)
class Vocabulary:
    """Columns `word` and `count`, the commonest first."""

    table: pa.Table

    @classmethod
    def of(cls, words: list[str], counts: np.ndarray) -> "Vocabulary":
        return cls(pa.table({"word": pa.array(words, pa.large_string()), "count": counts}))

    @classmethod
    def empty(cls) -> "Vocabulary":
        """Made without `pa.array`, which imports pandas and would slow every query's start."""
        schema = pa.schema({"word": pa.large_string(), "count": pa.int64()})
        return cls(pa.Table.from_batches([], schema))

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        return cls(read_table(path))

    @classmethod
    def of_model(cls, model: ModelFolder, role: str = "words") -> "Vocabulary":
        return cls.read(model.path(role))

    def write(self, path: Path) -> None:
        write_table(path, self.table)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def words(self) -> list[str]:
        return self.table["word"].to_pylist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.concatenate(
            [np.zeros(0, np.int64), *map(np.from_dlpack, self.table["count"].chunks)]
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    def find(self, words: pa.ChunkedArray) -> np.ndarray:
        """Each word's position here, or -1."""
        found = pc.index_in(words, value_set=self.table["word"].combine_chunks())
        return found.fill_null(-1).to_numpy()

    def starting_with(self, start: str, count: int) -> list[str]:
        """The commonest such words."""
        words = self.table["word"]
        return list(words.filter(pc.starts_with(words, start))[:count].to_pylist())

    def top(self, *, min_count: int = 0, size: int) -> "Vocabulary":
        return Vocabulary(self.table.slice(0, min(size, int((self.counts >= min_count).sum()))))

    def plus(self, other: "Vocabulary") -> "Vocabulary":
        return _ranked([self.table, other.table])


def _summed(tables: list[pa.Table]) -> pa.Table:
    sums = pa.concat_tables(tables).group_by("word").aggregate([("count", "sum")])
    return pa.table({"word": sums["word"], "count": sums["count_sum"]})


def _ranked(tables: list[pa.Table]) -> Vocabulary:
    return Vocabulary(_summed(tables).sort_by([("count", "descending"), ("word", "ascending")]))


def count_vocabulary(
    corpus: Corpus, spelling: Spelling, split: Split = "all", shards: slice = slice(None)
) -> Vocabulary:
    """Sum the shards' own counts."""
    without_held_out = split == "training" and corpus.holds_out

    def counts_of(shard: Shard) -> pa.Table:
        types = read_table(corpus.folder / shard.types_path, [spelling, "count", "held_out_count"])
        counts = types["count"]
        if without_held_out:
            counts = pc.subtract(counts, types["held_out_count"])
        table = pa.table({"word": types[spelling], "count": counts}).drop_null()
        return table.filter(pc.greater(table["count"], 0))

    return sum_counts(map(counts_of, corpus.shards[shards]))


def sum_counts(parts: Iterable[pa.Table]) -> Vocabulary:
    """Memory follows the distinct words, not the parts."""
    tables: list[pa.Table] = []
    for table in parts:
        tables.append(table)
        if sum(map(len, tables[1:])) > max(_MERGE_ROWS, len(tables[0])):
            tables = [_summed(tables)]
    return _ranked(tables)


class Lookup:
    """Every shard's types end to end, each with its position in one vocabulary (or -1).

    It is written once before training, in parts, and mapped into each worker's memory.
    """

    def __init__(self, parts: Iterable[Path], corpus: Corpus) -> None:
        tables = []
        for path in parts:
            with stored(path):
                tables.append(pa.ipc.open_file(mapped(path)).read_all())
        table = pa.concat_tables(tables)
        self._types = table["type"]
        self._positions = table["position"]
        self.first_rows = offsets_of(np.array([shard.types for shard in corpus.shards]))

    @staticmethod
    def write_part(
        path: Path, corpus: Corpus, shards: slice, vocabulary: Vocabulary, spelling: Spelling
    ) -> None:
        schema = pa.schema({"type": pa.large_string(), "position": pa.int32()})
        with replacing(path) as partial, pa.ipc.new_file(str(partial), schema) as writer:
            for shard in corpus.shards[shards]:
                types = read_table(corpus.folder / shard.types_path, ["type", "word"])
                columns = [
                    types["type"].combine_chunks(),
                    pa.array(vocabulary.find(types[spelling])),
                ]
                writer.write_batch(pa.record_batch(columns, schema))

    def positions_in_shard(self, shard: int, ids: np.ndarray) -> np.ndarray:
        return np.from_dlpack(self._positions.chunk(shard)).take(ids)

    def rows_in_shard(self, shard: int, ids: np.ndarray) -> np.ndarray:
        return ids + self.first_rows[shard]

    def resolve(self, rows: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The distinct types at these rows, their positions, and each row's index among them."""
        distinct, inverse = np.unique(rows, return_inverse=True)
        edges = np.searchsorted(distinct, self.first_rows)
        index: dict[str, int] = {}  # a type has a row in every shard that holds it
        merged: list[int] = []
        found = [np.zeros(0, np.int32)]
        for shard in np.flatnonzero(np.diff(edges)).tolist():
            ids = distinct[edges[shard] : edges[shard + 1]] - self.first_rows[shard]
            types = self._types.chunk(shard).take(ids).to_pylist()
            merged += (index.setdefault(type_, len(index)) for type_ in types)
            found.append(self.positions_in_shard(shard, ids))
        positions = np.zeros(len(index), np.int64)
        positions[merged] = np.concatenate(found)
        return list(index), positions, np.array(merged, np.int64)[inverse]
