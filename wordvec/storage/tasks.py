"""Tasks that are done once. Each writes a receipt last, so a task that has one is finished."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from wordvec.errors import DamagedError
from wordvec.storage.files import write_text
from wordvec.storage.manifest import Record

Task = Callable[[], None]
RunTasks = Callable[[Sequence[Task]], object]
"""Does the tasks, in any order and on any machine."""


def run_in_turn(tasks: Sequence[Task]) -> None:
    for task in tasks:
        task()


class Receipt(Record):
    """What one task made."""

    def paths(self, files: "TaskFiles") -> list[Path]:
        """The files that the task wrote."""
        raise NotImplementedError


R = TypeVar("R", bound=Receipt)


@dataclass(frozen=True)
class TaskFiles:
    """Where one task's files lie. They are named by its key, a hash of its inputs."""

    folder: Path
    key: str

    @classmethod
    def all_in(cls, folder: Path) -> list["TaskFiles"]:
        """Those of every task that has left a receipt in the folder."""
        names = sorted(path.stem for path in folder.glob("task-*.json"))
        return [cls(folder, name.removeprefix("task-")) for name in names]

    def path(self, label: str, suffix: str = "parquet") -> Path:
        return self.folder / f"{label}-{self.key}.{suffix}"

    @property
    def receipt_path(self) -> Path:
        return self.path("task", "json")

    def receipt(self, kind: type[R]) -> R | None:
        """The receipt, if the task is finished and its files are still there."""
        try:
            receipt = kind.stored_in(self.receipt_path)
        except DamagedError:  # to do the task again mends it
            return None
        if receipt and all(path.exists() for path in receipt.paths(self)):
            return receipt
        return None


class ResumableTask(ABC, Generic[R]):
    @property
    @abstractmethod
    def files(self) -> TaskFiles: ...

    @abstractmethod
    def work(self) -> R:
        """Write the task's files. It may be run again after a failure at any point."""

    def __call__(self) -> None:
        write_text(self.files.receipt_path, self.work().model_dump_json())


def finish_tasks(tasks: Sequence[ResumableTask[R]], kind: type[R], run: RunTasks) -> list[R]:
    """Have `run` do the tasks that are not finished yet. Returns every task's receipt."""
    found = [task.files.receipt(kind) for task in tasks]
    waiting = [task for task, receipt in zip(tasks, found, strict=True) if receipt is None]
    if waiting:
        run(waiting)
    receipts = []
    for task, earlier in zip(tasks, found, strict=True):
        receipt = earlier or kind.stored_in(task.files.receipt_path)
        if receipt is None:
            raise DamagedError(f"{task.files.receipt_path} was written, and is gone. Run again.")
        receipts.append(receipt)
    return receipts
