"""Documents from a Parquet file. Its rows are counted as lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from wordvec.reading.batch import Documents
from wordvec.reading.cells import documents_of
from wordvec.reading.columns import Keys, match_columns, optional_id_columns
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece
from wordvec.reading.undecodable import MARK

_BATCH_ROWS = 2048


def read_parquet(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    names = file.schema_arrow.names
    nested = _nested_keys(file.schema_arrow, ())
    columns = match_columns(piece.source.path, names, settings, extra, nested)
    outermost = (columns.nested.get(name, [name])[0] for name in columns.all)
    wanted = list(dict.fromkeys([*outermost, *optional_id_columns(names)]))
    first = 1
    for group in range(file.num_row_groups):
        if group % piece.count == piece.index:
            line = first
            for batch in file.iter_batches(_BATCH_ROWS, [group], wanted, use_threads=False):
                yield documents_of(enumerate(_rows(batch), line), columns)
                line += batch.num_rows
        first += file.metadata.row_group(group).num_rows


def _nested_keys(fields: Iterable[pa.Field], above: Keys) -> Iterator[Keys]:
    for field in fields:
        if above:
            yield (*above, field.name)
        if pa.types.is_struct(field.type):
            yield from _nested_keys(field.type, (*above, field.name))


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    try:
        return batch.to_pylist()
    except UnicodeDecodeError:  # not every writer checks its strings
        rows = zip(*batch.columns, strict=True)
        return [dict(zip(batch.schema.names, map(_value, row), strict=True)) for row in rows]


def _value(cell: pa.Scalar) -> Any:
    try:
        return cell.as_py()
    except UnicodeDecodeError:
        return MARK
