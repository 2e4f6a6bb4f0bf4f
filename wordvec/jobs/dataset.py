"""A corpus from a user's Ray Dataset. It is tokenized on its own cluster, and never collected."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.memory import corpus_of, is_missing, write_shards
from wordvec.corpus.shard import Shard
from wordvec.errors import UserError, suggestion
from wordvec.jobs.nodes import require_visible_on
from wordvec.storage.token_rules import TokenRules

_ROWS_LOOKED_AT = 1000


def is_dataset(data: object) -> bool:
    return "ray.data" in sys.modules and isinstance(data, sys.modules["ray.data"].Dataset)


def holds_texts(dataset: Any, column: str) -> bool:
    """As against lists of tokens."""
    rows = dataset.take(_ROWS_LOOKED_AT)
    if rows and column not in rows[0]:
        advice = suggestion(column, rows[0])
        raise UserError(f"the dataset has no column '{column}' (text_column). {advice}")
    return isinstance(next((row[column] for row in rows if not is_missing(row[column])), ""), str)


def prepare_dataset(
    dataset: Any, column: str, folder: Path, rules: TokenRules, *, are_texts: bool
) -> Corpus:
    require_visible_on(sys.modules["ray"], folder)
    write = partial(_write_block, column, folder, rules, are_texts)
    receipts = dataset.map_batches(write, batch_size=None, batch_format="pyarrow").take_all()
    shards = [Shard.model_validate_json(receipt["shard"]) for receipt in receipts]
    return corpus_of(folder, sorted(shards, key=lambda shard: shard.key), rules)


def _write_block(
    column: str, folder: Path, rules: TokenRules, are_texts: bool, block: pa.Table
) -> pa.Table:
    documents = block[column].drop_null().to_pylist() if len(block) else []
    shards = write_shards(folder, documents, rules, are_texts=are_texts)
    return pa.table({"shard": pa.array([s.model_dump_json() for s in shards], pa.string())})
