"""A corpus of only the current documents, by the rules that `embed` follows.

A row's later version may lie in any file. So a first round of tasks lists each row's id and marks,
and only the second one tokenizes. A file is read again only if it changed, or if the list of its
current rows did.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from wordvec.collection.reconcile import Side, mark_current
from wordvec.collection.row_states import SCAN, RowRules, RowStates
from wordvec.collection.settings import MarkSettings
from wordvec.corpus.build import PrepareTask
from wordvec.corpus.windows import offsets_of
from wordvec.reading.documents import read_documents
from wordvec.reading.rejects import TaskRejects
from wordvec.storage.files import key_of
from wordvec.storage.tables import count_rows, table_writer
from wordvec.storage.tasks import Receipt, ResumableTask, RunTasks, TaskFiles, finish_tasks

_NO_DIGESTS = np.zeros(0, np.uint64)


class _Listed(Receipt):
    def paths(self, files: TaskFiles) -> list[Path]:
        return [files.path("scan")]


@dataclass(frozen=True)
class _ListingTask(ResumableTask[_Listed]):
    """Lists the rows that a task of `prepare` would read."""

    task: PrepareTask
    marks: MarkSettings

    @cached_property
    def files(self) -> TaskFiles:
        return TaskFiles(self.task.files.folder, key_of(self.task.files.key, self._rules))

    @property
    def _rules(self) -> RowRules:
        marks = self.marks
        return RowRules((), marks.version_column, marks.deleted_column, keeps_hashes=False)

    def work(self) -> _Listed:
        with table_writer(self.files.path("scan"), SCAN) as writer:
            for _, scan in self.read(TaskRejects()):
                writer.write_table(scan)
        return _Listed()

    def read(self, rejects: TaskRejects) -> Iterator[tuple[dict[int, str], pa.Table]]:
        """For each batch: the texts that are not marked deleted, by their row, and its scan."""
        states = RowStates(_NO_DIGESTS, self._rules)
        states.rejects = rejects
        for piece in self.task.pieces:
            for batch in read_documents(piece, self.task.reading, self.marks.mark_columns):
                entered = states.enter(batch, piece.source.path)
                texts = {row: batch.texts[place] for row, place, _ in entered}
                states.embedded(list(texts), np.ones(len(texts), np.int64))
                yield texts, states.settle(len(states))


@dataclass(frozen=True)
class _CurrentTask(PrepareTask):
    listing: _ListingTask
    current: bytes
    """A bit for each listed row."""

    @cached_property
    def files(self) -> TaskFiles:
        listed = self.listing.files
        return TaskFiles(listed.folder, key_of(listed.key, xxhash.xxh3_64_hexdigest(self.current)))

    def texts(self, rejects: TaskRejects) -> Iterator[list[str]]:
        is_current = np.unpackbits(np.frombuffer(self.current, np.uint8)).tolist()
        for texts, _ in self.listing.read(rejects):
            yield [text for row, text in texts.items() if is_current[row]]

    def kept_paths(self) -> list[Path]:
        listed = self.listing.files
        return [*super().kept_paths(), listed.receipt_path, listed.path("scan")]


def only_current(
    tasks: Sequence[PrepareTask], marks: MarkSettings, run: RunTasks
) -> list[PrepareTask]:
    """The same tasks, passing over the rows that are deleted or superseded."""
    listings = [_ListingTask(task, marks) for task in tasks]
    finish_tasks(listings, _Listed, run)
    side = Side.of([listing.files.path("scan") for listing in listings], SCAN)
    mark_current(side, versioned=marks.version_column is not None)
    edges = offsets_of(np.array(list(map(count_rows, side.files))))
    return [
        _CurrentTask(
            task.folder,
            task.pieces,
            task.reading,
            task.tokenizer,
            listing,
            current=np.packbits(current).tobytes(),
        )
        for task, listing, current in zip(
            tasks, listings, np.split(side.kept, edges[1:-1]), strict=True
        )
    ]
