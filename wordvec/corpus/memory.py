"""A corpus from documents that a program holds or yields: texts, or lists of tokens."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wordvec.corpus.ahead import ahead
from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.shard import Shard, write_shard, write_token_shard
from wordvec.corpus.windows import offsets_of
from wordvec.errors import UserError
from wordvec.storage.files import key_of
from wordvec.storage.token_rules import LATEST_TOKENS, TokenRules

EXACT_TOKENS = TokenRules(kind="whitespace", exact=True, version=LATEST_TOKENS)
"""For lists of tokens."""

_SHARD_CHARACTERS, _SHARD_TOKENS = 1 << 23, 1 << 22


def is_missing(document: object) -> bool:
    """As pandas and Arrow give an empty cell."""
    kind = type(document)
    if kind is list or kind is str:
        return False
    is_nan = isinstance(document, float) and document != document
    return document is None or is_nan or kind.__name__ == "NAType"


def write_shards(
    folder: Path, documents: Iterable[Any], rules: TokenRules, *, are_texts: bool
) -> list[Shard]:
    """It reads the documents once, and holds one shard's at a time."""
    if are_texts:
        batches = _batches(map(_text, documents), _SHARD_CHARACTERS)
        return [write_shard(folder, batch, rules) for batch in batches]
    write = partial(write_token_shard, folder, rules=rules)
    arrays = _slices(documents) if is_list_of_lists(documents) else _token_arrays(documents)
    return list(ahead(write, arrays))


def is_list_of_lists(data: object) -> bool:
    return type(data) is list and set(map(type, data)) == {list}


def _slices(lists: Any) -> Iterator[pa.Array]:
    """As `_token_arrays`, for the commonest form: Arrow reads it with no loop in Python."""
    ends, first = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists))), 0
    while first < len(lists):
        stop = int(ends.searchsorted(ends[first] + _SHARD_TOKENS))
        some, first = lists[first:stop], stop
        with _naming_bad_tokens(chain.from_iterable(some)):
            array = pa.array(some, pa.large_list(pa.large_string()))
            _refuse_nulls(array.values)
        yield array


def _token_arrays(documents: Iterable[Any]) -> Iterator[pa.Array]:
    """The tokens are gathered in one flat list, as millions of new lists would keep Python's
    garbage collector busy. A generator may also yield one list again and again."""
    tokens: list[Any] = []
    bounds = [0]
    for document in documents:
        if type(document) is not list:
            _check_is_tokens(document)
        tokens.extend(document)
        bounds.append(len(tokens))
        if len(tokens) >= _SHARD_TOKENS:
            yield pa.LargeListArray.from_arrays(np.array(bounds), _as_arrow(tokens))
            tokens, bounds = [], [0]
    if tokens:
        yield pa.LargeListArray.from_arrays(np.array(bounds), _as_arrow(tokens))


def corpus_of(folder: Path, shards: Sequence[Shard], rules: TokenRules) -> Corpus:
    """It serves one training, so its manifest is not stored."""
    if not (filled := tuple(shard for shard in shards if shard.types)):
        raise UserError("the input is empty: its documents hold no tokens.")
    key = key_of([shard.key for shard in filled])
    manifest = CorpusManifest(
        inputs=key,
        tokenizer=rules,
        shards=filled,
        rejected=f"rejected-{key}.parquet",
        rejected_rows=0,
        tasks=(),
    )
    corpus = Corpus(folder, manifest)
    if corpus.documents > 1 and corpus.tokens() <= corpus.documents:
        raise UserError(
            "the documents hold a token each at most, so no word has a context. Give a list of "
            "texts, or a list of lists of tokens."
        )
    return corpus


def _batches(documents: Iterable[Any], size: int) -> Iterator[list[Any]]:
    batch, filled = [], 0
    for document in documents:
        batch.append(document)
        filled += len(document) + 1
        if filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def _text(document: Any) -> str:
    if not isinstance(document, str):
        raise TypeError(f"the first document is a text, but another is {reprlib.repr(document)}")
    if not document.isascii():  # half a character cannot be stored
        return document.encode(errors="replace").decode()
    return document


def _check_is_tokens(document: Any) -> None:
    if isinstance(document, str | bytes) or not isinstance(document, Iterable):
        raise TypeError(
            "the documents must all be texts, or all be lists of tokens; "
            f"one is {reprlib.repr(document)}"
        )


def _as_arrow(tokens: list[Any]) -> pa.Array:
    with _naming_bad_tokens(tokens):
        array = pa.array(tokens, pa.large_string())
        _refuse_nulls(array)
    return array


def _refuse_nulls(tokens: pa.Array) -> None:
    if tokens.null_count:
        raise pa.ArrowInvalid("a token is missing")


@contextmanager
def _naming_bad_tokens(tokens: Iterable[Any]) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise UserError(f"a token is not valid Unicode: {error}") from None
    except pa.ArrowException:
        wrong = next(token for token in tokens if not isinstance(token, str))
        raise TypeError(
            f"tokens must be strings, not {reprlib.repr(wrong)}; convert them with str()"
        ) from None
