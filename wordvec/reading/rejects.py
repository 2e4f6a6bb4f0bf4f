"""The rows that a job could not use, each with its file, line and reason."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wordvec.errors import UserError
from wordvec.reading.documents import Reject
from wordvec.reading.sources import Piece
from wordvec.storage.tables import read_table, table_writer

SCHEMA = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "reason": pa.string(), "id": pa.string()}
)
_ALWAYS_TOLERATED = 20


def rejects_table(rejects: Iterable[tuple[Path, Reject]]) -> pa.Table:
    return pa.Table.from_pylist([{"file": str(p), **r._asdict()} for p, r in rejects], SCHEMA)


def lines_before(tasks: Sequence[Sequence[Piece]], range_lines: Sequence[int]) -> list[int]:
    """What to add to each task's line numbers: a byte range cannot know where it starts."""
    seen: Counter[Path] = Counter()
    offsets = []
    for pieces, lines in zip(tasks, range_lines, strict=True):
        offsets.append(seen[pieces[0].source.path])
        seen[pieces[0].source.path] += lines
    return offsets


def shift_lines(table: pa.Table, offset: int) -> pa.Table:
    lines = pc.add(table["line"], offset)
    return table.set_column(table.schema.get_field_index("line"), "line", lines)


def check_rejects(rejected: int, rows: int, parts: Sequence[tuple[Path, int]], most: float) -> None:
    """So many bad rows mean a bad export rather than bad luck."""
    if rejected > max(_ALWAYS_TOLERATED, most * rows):
        first = shift_lines(read_table(parts[0][0]), parts[0][1]).slice(0, 1).to_pylist()[0]
        raise UserError(
            f"{rejected:,} of {rows:,} rows cannot be used; the first is {first['file']}, line "
            f"{first['line']}: {first['reason']}. Repair them, or raise --max-rejected."
        )


def gather_rejects(path: Path, parts: Iterable[tuple[Path, int]]) -> None:
    """Join the tasks' files of rejects, given with their line offsets, into one."""
    with table_writer(path, SCHEMA) as writer:
        for part, offset in parts:
            writer.write_table(shift_lines(read_table(part), offset))
