"""A night's candidate against the champion, and against itself without suspect text."""

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordvec.errors import TooSmallError
from wordvec.evaluation.gate import Verdict, decide, shows_harm
from wordvec.jobs.remote import on_a_worker
from wordvec.jobs.stage import Stage
from wordvec.storage.model_folder import ModelFolder
from wordvec.workflow.candidate import Candidate, Candidates
from wordvec.workflow.figures import Figures, measure
from wordvec.workflow.ledger import Ledger
from wordvec.workflow.settings import NightlySettings

TRIAL = "trial"
"""The folder, within the work folder, of a candidate without suspect text."""


class Result(NamedTuple):
    candidate: Candidate
    ledger: Ledger
    figures: Figures
    verdict: Verdict
    seconds: float
    """Spent on the figures."""


@dataclass(frozen=True)
class Contest:
    candidates: Candidates
    settings: NightlySettings
    is_old: bool
    """Whether the champion is past its age."""

    def hold(self, ledger: Ledger, suspects: np.ndarray) -> Result:
        """If the candidate is clearly worse, another is tried without the suspect documents."""
        workdir = self.candidates.steps.plan.workdir
        result = self._result(self.candidates.make(ledger.clean, workdir), ledger)
        if result.verdict.clearly_worse and len(suspects):
            return self._trial(result, suspects, workdir / TRIAL)
        return result

    def _result(self, candidate: Candidate, ledger: Ledger) -> Result:
        began, champion = time.perf_counter(), self.candidates.champion
        figures = self._measure(candidate, champion)
        verdict = Verdict("the first model becomes the champion", promote=True)
        if champion:
            verdict = decide(figures.comparison, self.settings, is_old=self.is_old)
        return Result(candidate, ledger, figures, verdict, time.perf_counter() - began)

    def _measure(self, candidate: Candidate, rival: ModelFolder | None) -> Figures:
        plan = self.candidates.steps.plan
        device = plan.workflow.elmo.device if plan.workflow.elmo else "cpu"
        work = partial(measure, candidate, rival, plan.gate_set)
        return on_a_worker(work, candidate.subset, device)

    def _trial(self, result: Result, suspects: np.ndarray, folder: Path) -> Result:
        """The result without the suspects, if the other documents are then found better."""
        summaries, ledger = self.candidates.steps.summaries, result.ledger.keeping_out(suspects)
        first_stage = len(summaries)
        try:
            without = self.candidates.make(ledger.clean, folder)
        except TooSmallError:
            return result
        summaries[first_stage:] = [
            replace(summary, stage=f"{TRIAL}: {summary.stage}")
            for summary in summaries[first_stage:]
        ]
        stage = Stage(TRIAL)
        comparison = self._measure(without, result.candidate.model).comparison
        harms = shows_harm(comparison, self.settings)
        finding = "they are kept out" if harms else "they do no harm"
        note = f"{len(suspects):,} new documents are unlike the earlier ones; {finding}"
        if comparison.deciding:
            note += f"; without them, {comparison.figures()}"
        summaries.append(stage.end("done", note, suspects=len(suspects), harmful=harms))
        return self._result(without, ledger) if harms else result
