"""Reading the documents of one piece of a file, in batches of bounded size."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, islice, repeat
from operator import not_
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow.parquet as pq
from pydantic_core import from_json

from wordvec.errors import UserError
from wordvec.reading.columns import Columns, match_columns
from wordvec.reading.delimited import read_delimited
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece, Source, can_seek
from wordvec.reading.streams import as_text, bounded, line_batches, open_bytes

_BATCH_CHARACTERS = 1 << 20
_BATCH_ROWS = 2048
_JSON_SAMPLE = 1000  # the first records of a JSON Lines file give its columns
_CHECKED_FILES = 50

_Record = tuple[int, Mapping[str, Any] | str]
"""A line number, and the values or else why the line cannot be read."""


class Reject(NamedTuple):
    line: int
    reason: str
    id: str | None = None
    extra: Mapping[str, Any] | None = None


@dataclass
class Documents:
    """Consecutive documents of one file, column by column."""

    texts: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Counted from 1. In a byte range they start again at the range's first line."""
    ids: list[str | None] | None = None
    """`None` if the file has no ids; an entry is `None` if its row lacks one."""
    extra: dict[str, list[Any]] = field(default_factory=dict)
    rejects: list[Reject] = field(default_factory=list)
    range_lines: int = 0
    """The lines of a byte range that this batch used up, empty ones included."""


def read_documents(
    piece: Piece, settings: ReadSettings, extra: Sequence[str] = ()
) -> Iterator[Documents]:
    """The piece's documents, with the values of the `extra` columns."""
    source = piece.source
    readers = {"text": _text, "json": _json, "jsonl": _json_lines, "parquet": _parquet}
    read = readers.get(source.format, _table)
    with open_bytes(source.path) as stream:
        yield from read(stream, piece, settings, extra)


def check_sources(
    files: Sequence[Source], settings: ReadSettings, extra: Sequence[str] = ()
) -> None:
    """Find a wrong column or encoding, or input with no document, before any cluster starts."""
    first_reject = ""
    found = False
    for number, source in enumerate(files):
        if found and number >= _CHECKED_FILES:
            return
        for batch in read_documents(Piece(source=source), settings, extra):
            if batch.texts:
                found = True
                break
            if batch.rejects and not first_reject:
                line, reason, *_ = batch.rejects[0]
                first_reject = f" {source.path}, line {line}: {reason}."
    if not found:
        where = files[0].path if len(files) == 1 else f"the {len(files)} input files"
        raise UserError(f"the input is empty: no documents in {where}.{first_reject}")


def _lines(stream: IO[bytes], settings: ReadSettings) -> Iterator[str]:
    return chain.from_iterable(line_batches(as_text(stream, settings.encoding), 1 << 16))


def _line_batches(
    stream: IO[bytes], piece: Piece, settings: ReadSettings
) -> Iterator[tuple[int, list[str], int]]:
    """This piece's lines in batches: the first one's number, the lines, and `range_lines`."""
    in_range = piece.count > 1 and can_seek(piece.source, settings)
    if in_range:
        stream = io.BytesIO(_byte_range(stream, piece))
    text = as_text(stream, settings.encoding)
    number = 1
    for turn, lines in enumerate(line_batches(text, _BATCH_CHARACTERS)):
        if in_range or turn % piece.count == piece.index:
            yield number, lines, len(lines) if in_range else 0
        number += len(lines)


def _byte_range(stream: IO[bytes], piece: Piece) -> bytes:
    """The whole lines that start within the piece's share of the bytes."""
    start, stop = (piece.source.size * i // piece.count for i in (piece.index, piece.index + 1))
    if start:
        stream.seek(start - 1)
        stream.readline(stop - start + 1)
    data = stream.read(max(0, stop - stream.tell()))
    return data + bounded(stream.readline) if data and not data.endswith(b"\n") else data


def _text(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    match_columns(
        piece.source.path,
        settings.text_column[:1],
        ReadSettings(text_column=settings.text_column[:1]),
        extra,
    )
    if settings.document == "file":
        text = bounded(as_text(stream, settings.encoding).read)
        if text.strip():
            yield Documents([text], [1], [piece.source.name], {name: [text] for name in extra})
        else:
            yield Documents(rejects=[Reject(1, "no text", piece.source.name)])
        return
    for first, lines, used in _line_batches(stream, piece, settings):
        filled = list(map(not_, map(str.isspace, lines)))
        numbers = list(compress(count(first), filled))
        texts = list(map(str.rstrip, compress(lines, filled), repeat("\n")))
        yield Documents(texts, numbers, extra=dict.fromkeys(extra, texts), range_lines=used)


def _json_records(lines: Iterable[str], first: int) -> Iterator[_Record]:
    for number, line in enumerate(lines, first):
        if not line.isspace():
            try:
                value = from_json(line.lstrip("\ufeff"))
            except ValueError as error:
                yield number, f"not a line of JSON: {str(error).partition(' at line')[0]}"
            else:
                yield number, value if isinstance(value, dict) else "not a JSON object"


def _json_columns(
    path: Path, records: Iterable[_Record], settings: ReadSettings, extra: Sequence[str]
) -> Columns:
    sample = islice((values for _, values in records if not isinstance(values, str)), _JSON_SAMPLE)
    names = dict.fromkeys(name for values in sample for name in values)
    return match_columns(path, names, settings, extra) if names else Columns((), None, ())


def _json_lines(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    with open_bytes(piece.source.path) as head:
        records = _json_records(_lines(head, settings), 1)
        columns = _json_columns(piece.source.path, records, settings, extra)
    for first, lines, used in _line_batches(stream, piece, settings):
        batch = _documents(_json_records(lines, first), columns, extra)
        batch.range_lines = used
        yield batch


def _json(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    """An array of objects, which are counted as lines. Many `.json` files are JSON Lines."""
    path = piece.source.path
    with open_bytes(path) as head:
        is_array = as_text(head, settings.encoding).read(100).lstrip().startswith("[")
    if not is_array:
        yield from _json_lines(stream, piece, settings, extra)
    elif piece.index == 0:
        text = bounded(as_text(stream, settings.encoding).read)
        try:
            values = [v if isinstance(v, dict) else "not a JSON object" for v in from_json(text)]
        except ValueError as error:
            raise UserError(f"{path} is not JSON: {error}.") from None
        columns = _json_columns(path, enumerate(values), settings, extra)
        yield _documents(enumerate(values, 1), columns, extra)


def _table(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    delimiter = "\t" if piece.source.format == "tsv" else ","
    header, rows = read_delimited(_lines(stream, settings), delimiter, settings.text_column)
    if not header:
        return
    columns = match_columns(piece.source.path, header, settings, extra)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    for batch in islice(batches, piece.index, None, piece.count):
        records = (
            (line, row if isinstance(row, str) else dict(zip(header, row, strict=False)))
            for line, row in batch
        )
        yield _documents(records, columns, extra)


def _parquet(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    columns = match_columns(piece.source.path, file.schema_arrow.names, settings, extra)
    first = 1
    for group in range(file.num_row_groups):
        if group % piece.count == piece.index:
            row = first
            for batch in file.iter_batches(_BATCH_ROWS, [group], columns.all, use_threads=False):
                yield _documents(enumerate(batch.to_pylist(), row), columns, extra)
                row += batch.num_rows
        first += file.metadata.row_group(group).num_rows


def _as_text(value: Any) -> str | None:
    """A cell as text. `None` if it is a list or an object."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes a missing value as NaN
        return ""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float) and value.is_integer():  # a column of integers with gaps
        return str(int(value))
    return None if isinstance(value, list | dict) else str(value)


def _documents(records: Iterable[_Record], columns: Columns, extra: Sequence[str]) -> Documents:
    """Column by column, which is quicker than row by row."""
    records = list(records)
    rejects = [Reject(line, values) for line, values in records if isinstance(values, str)]
    lines = [line for line, values in records if not isinstance(values, str)]
    rows = [values for _, values in records if not isinstance(values, str)]

    def cells(name: str) -> list[Any]:
        return [c if type(c := row.get(name)) is str else _as_text(c) for row in rows]

    texts, *more = map(cells, columns.text or [""])
    if more:
        joined = zip(texts, *more, strict=True)
        texts = [None if None in parts else "\n\n".join(filter(None, parts)) for parts in joined]
    ids = [(id_ or "").strip() or None for id_ in cells(columns.id)] if columns.id else None
    others = {n: [row.get(c) for row in rows] for n, c in zip(extra, columns.extra, strict=False)}
    usable = [bool(text) and not text.isspace() for text in texts]
    for at in (at for at, good in enumerate(usable) if not good):
        reason = "the text is a list or an object" if texts[at] is None else "no text"
        values = {name: column[at] for name, column in others.items()}
        rejects.append(Reject(lines[at], reason, ids[at] if ids else None, values))
    return Documents(
        texts=list(compress(texts, usable)),
        lines=list(compress(lines, usable)),
        ids=ids and list(compress(ids, usable)),
        extra={name: list(compress(others.get(name, ()), usable)) for name in extra},
        rejects=sorted(rejects, key=lambda reject: reject.line),
    )
