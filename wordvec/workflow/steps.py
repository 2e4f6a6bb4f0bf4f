"""The steps that plain and nightly workflows share, and the record of what they gave."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pyarrow as pa

from wordvec.api import FoundModel
from wordvec.collection.collection import Collection
from wordvec.corpus.corpus import Corpus
from wordvec.elmo.settings import ElmoSettings
from wordvec.errors import TooSmallError
from wordvec.evaluation.report import Report
from wordvec.jobs.embed import embed
from wordvec.jobs.evaluate import evaluate
from wordvec.jobs.prepare import prepare
from wordvec.jobs.stage import Stage, Status, Summary
from wordvec.jobs.train import train, tune
from wordvec.reading.inputs import Inputs
from wordvec.registry.runs import tracked
from wordvec.registry.store import StoreError
from wordvec.registry.versions import make_champion, register
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.settings import ModelSettings
from wordvec.workflow.plan import Plan


@dataclass
class Steps:
    plan: Plan
    summaries: list[Summary] = field(default_factory=list)
    corpus: Corpus | None = None
    models: dict[str, ModelFolder] = field(default_factory=dict)
    """By kind: what this run made, or found made."""
    reports: dict[str, Report] = field(default_factory=dict)
    """By kind, and under `champion` the one that a candidate is compared with."""
    collection: Collection | None = None
    began: datetime = field(default_factory=partial(datetime.now, UTC))
    run_key: str | None = None
    """Names the MLflow run."""

    def prepare(self) -> Corpus:
        workflow = self.plan.workflow
        self.corpus, summary = prepare(
            self.plan.inputs, self.plan.workdir / "corpus", workflow.preparing
        )
        self.summaries.append(summary)
        return self.corpus

    def train(
        self,
        kind: str,
        corpus: Corpus,
        settings: ModelSettings,
        parent: ModelFolder | None,
        forgotten: pa.ChunkedArray | None = None,
        folder: Path | None = None,
    ) -> ModelFolder:
        if isinstance(settings, ElmoSettings) and settings.word_vectors == "cbow":
            settings = settings.model_copy(update={"word_vectors": str(self.plan.workdir / "cbow")})
        out = (folder or self.plan.workdir) / kind
        model, summary = train(corpus, out, settings, parent, forgotten)
        self.summaries.append(summary)
        return model

    def tune(self, model: ModelFolder, corpus: Corpus, folder: Path | None = None) -> ModelFolder:
        kind = model.manifest.kind
        out = (folder or self.plan.workdir) / f"{kind}-tuned"
        if settings := self.plan.workflow.tuning:
            try:
                model, summary = tune(model, corpus, out, settings)
            except TooSmallError as reason:
                summary = Stage(f"tune {kind}").end("skipped", str(reason))
            self.summaries.append(summary)
        return model

    def evaluate(self, label: str, model: ModelFolder) -> None:
        if evaluation := self.plan.evaluation:
            if not evaluation.settings.corpus:
                evaluation = evaluation.with_corpus(self.plan.workdir / "corpus")
            out = self.plan.workdir / f"{label}-evaluation"
            self.reports[label], summary = evaluate(model, evaluation, out, label, self.corpus)
            self.summaries.append(summary)

    def register(self, *, champions: bool, versions: bool = True) -> dict[str, str]:
        """Log this run's models in one MLflow run. Returns their versions."""
        stage, plan, uris = Stage("register"), self.plan, {}
        self.run_key = key_of([model.manifest.id for model in self.models.values()])
        try:
            with tracked(plan.store, plan.workflow.name, self.run_key, self.began) as run:
                for kind, model in self.models.items():
                    run.log_model(model.manifest)
                    if versions:
                        uris[kind] = register(run, plan.registered_name(kind), model, plan.owner)
                    if champions:
                        make_champion(run.client, uris[kind])
                for label, report in self.reports.items():
                    run.log_metrics(label, report.metrics)
        except StoreError as error:
            raise StoreError(
                f"{error} The models are safe in {plan.workdir}; run again to register them."
            ) from None
        status: Status = "unchanged" if run.info.status == "FINISHED" else "done"
        note = ", ".join(uris.values()) or "the candidate's figures are logged"
        self.summaries.append(stage.end(status, note, run_id=run.id, versions=uris))
        return uris

    def embed(self, model: FoundModel) -> Collection:
        workflow = self.plan.workflow
        settings, out = workflow.embedding, self.plan.vectors
        assert settings
        inputs = Inputs.find(settings.input, workflow.read, out)
        self.collection, summary = embed(model, inputs, out, settings)
        self.summaries.append(summary)
        return self.collection
