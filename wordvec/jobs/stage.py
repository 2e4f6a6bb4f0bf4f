"""What a job reports when it ends."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from wordvec.jobs.display import duration
from wordvec.shown import say

Status = Literal["done", "unchanged", "skipped"]


@dataclass(frozen=True)
class Summary:
    stage: str
    status: Status
    seconds: float
    note: str
    """One line for a person."""
    facts: dict[str, Any]
    """The same and more for a program."""

    def as_json(self) -> dict[str, Any]:
        head = {"stage": self.stage, "status": self.status, "seconds": round(self.seconds, 3)}
        return head | {"note": self.note} | self.facts


@dataclass(frozen=True)
class Stage:
    """Times a job from its creation, and says how it ended."""

    name: str
    out: Path | None = None
    began: float = field(default_factory=time.perf_counter)

    def end(self, status: Status, note: str, **facts: Any) -> Summary:
        seconds = time.perf_counter() - self.began
        endings = {
            "done": f"{note} ({duration(seconds)})",
            "unchanged": f"up to date, skipped ({note})",
            "skipped": f"skipped: {note}",
        }
        say(f"{self.name}: {endings[status]}")
        where = {"out": str(self.out)} if self.out else {}
        return Summary(self.name, status, seconds, note, where | facts)
