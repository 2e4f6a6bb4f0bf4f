"""A night's candidate against the champion, and against itself without suspect text."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from wordvec.errors import TooSmallError
from wordvec.evaluation.exam import Exam
from wordvec.evaluation.gate import Comparison, Verdict, decide, shows_harm
from wordvec.jobs.stage import Stage
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.workflow.candidate import Candidate, Candidates, unread_by
from wordvec.workflow.ledger import Ledger
from wordvec.workflow.settings import NightlySettings

TRIAL = "trial"
"""The folder, within the work folder, of a candidate without suspect text."""


@dataclass(frozen=True)
class Result:
    candidate: Candidate
    ledger: Ledger
    exam: Exam
    """The label-free one."""
    seconds: float = 0
    """Spent on the comparison."""
    comparison: Comparison = field(default_factory=lambda: Comparison({}, {}))
    verdict: Verdict = field(default=Verdict("the first model becomes the champion", promote=True))


@dataclass(frozen=True)
class Contest:
    candidates: Candidates
    settings: NightlySettings
    is_old: bool

    @cached_property
    def champion(self) -> Embedder | None:
        model = self.candidates.champion
        return open_embedder(model, "auto") if model else None

    @cached_property
    def judged(self) -> Exam | None:
        data = self.candidates.steps.plan.gate_set
        return Exam(data) if data else None

    def hold(self, ledger: Ledger, suspects: np.ndarray) -> Result:
        """If the candidate is clearly worse, another is tried without the suspect documents."""
        workdir = self.candidates.steps.plan.workdir
        result = self._result(self.candidates.make(ledger.clean, workdir), ledger)
        if result.verdict.clearly_worse and len(suspects):
            return self._trial(result, suspects, workdir / TRIAL)
        return result

    def _result(self, candidate: Candidate, ledger: Ledger) -> Result:
        began = time.perf_counter()
        rival = self.champion.model if self.champion else candidate.model
        exam = Exam.label_free(candidate.subset, ledger.clean, unread_by(rival, candidate.subset))
        if self.champion is None:
            return Result(candidate, ledger, exam)
        comparison = self._compare(exam, candidate.embedder, self.champion)
        verdict = decide(comparison, self.settings, is_old=self.is_old)
        return Result(candidate, ledger, exam, time.perf_counter() - began, comparison, verdict)

    def _compare(self, exam: Exam, new: Embedder, old: Embedder) -> Comparison:
        judged = self.judged.compare(new, old) if self.judged else {}
        return Comparison(exam.compare(new, old), judged)

    def _trial(self, result: Result, suspects: np.ndarray, folder: Path) -> Result:
        """The result without the suspects, if the other documents are then found better."""
        summaries, ledger = self.candidates.steps.summaries, result.ledger.keeping_out(suspects)
        first_stage = len(summaries)
        try:
            without = self.candidates.make(ledger.clean, folder)
        except TooSmallError:
            return result
        finally:
            summaries[first_stage:] = [
                replace(summary, stage=f"{folder.name}: {summary.stage}")
                for summary in summaries[first_stage:]
            ]
        stage = Stage(folder.name)
        asked = unread_by(result.candidate.model, without.subset)
        exam = Exam.label_free(without.subset, ledger.clean, asked)
        comparison = self._compare(exam, without.embedder, result.candidate.embedder)
        harms = shows_harm(comparison, self.settings)
        finding = "they are kept out" if harms else "they do no harm"
        note = f"{len(suspects):,} new documents are unlike the earlier ones; {finding}"
        if comparison.deciding:
            note += f"; without them, {comparison.figures()}"
        summaries.append(stage.end("done", note, suspects=len(suspects), harmful=harms))
        return self._result(without, ledger) if harms else result
