"""The rows that a job could not use, each with its file, line and reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wordvec.errors import UserError
from wordvec.reading.batch import Reject
from wordvec.reading.sources import Piece
from wordvec.storage.tables import read_table, table_writer, write_table
from wordvec.storage.tasks import Receipt, TaskFiles

_SCHEMA = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "reason": pa.string(), "id": pa.string()}
)
_ALWAYS_TOLERATED = 20


class ReadingReceipt(Receipt):
    """Of a task that reads input."""

    rejected_rows: int
    range_lines: int

    def paths(self, files: TaskFiles) -> list[Path]:
        return [files.path("rejected")] if self.rejected_rows else []


@dataclass
class TaskRejects:
    """The rejects of one task, while it reads."""

    rows: list[tuple[Path, Reject]] = field(default_factory=list)
    range_lines: int = 0

    def add(self, path: Path, rejects: Iterable[Reject]) -> None:
        self.rows += [(path, reject) for reject in rejects]

    def write(self, files: TaskFiles) -> dict[str, int]:
        """Returns the fields of a `ReadingReceipt`."""
        rows = [{"file": str(path), **reject._asdict()} for path, reject in self.rows]
        if rows:
            rows.sort(key=lambda row: (row["file"], row["line"]))
            write_table(files.path("rejected"), pa.Table.from_pylist(rows, _SCHEMA))
        return {"rejected_rows": len(rows), "range_lines": self.range_lines}


class _RejectsFile(NamedTuple):
    path: Path
    lines_before: int
    """What to add to its line numbers: a task with a byte range cannot know where it starts."""

    def read(self) -> pa.Table:
        table = read_table(self.path)
        lines = pc.add(table["line"], self.lines_before)
        return table.set_column(_SCHEMA.get_field_index("line"), "line", lines)


class JobRejects:
    """The rejects of all tasks of a job. Tasks are added in the order of their pieces."""

    def __init__(self) -> None:
        self.count = 0
        self._files: list[_RejectsFile] = []
        self._lines_read = Counter[Path]()

    def add(self, first_piece: Piece, files: TaskFiles, receipt: ReadingReceipt) -> None:
        source = first_piece.source.path
        if receipt.rejected_rows:
            self._files.append(_RejectsFile(files.path("rejected"), self._lines_read[source]))
        self.count += receipt.rejected_rows
        self._lines_read[source] += receipt.range_lines

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files]

    def first(self) -> str:
        """Where it is, and why."""
        (row,) = self._files[0].read()[:1].to_pylist()
        return f"{row['file']}, line {row['line']}: {row['reason']}"

    def gather(self, path: Path, *, other_rows: int, most: float) -> None:
        """Join them in one file, unless they are so many that the export must be bad."""
        rows = self.count + other_rows
        if self.count > max(_ALWAYS_TOLERATED, most * rows):
            raise UserError(
                f"{self.count:,} of {rows:,} rows cannot be used; the first is {self.first()}. "
                "Repair them, or raise --max-rejected."
            )
        with table_writer(path, _SCHEMA) as writer:
            for file in self._files:
                writer.write_table(file.read())
