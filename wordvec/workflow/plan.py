"""A workflow with everything found and checked that can be before any work is done."""

from dataclasses import dataclass
from pathlib import Path

from wordvec.api import FoundModel, find_model
from wordvec.errors import UserError
from wordvec.evaluation.report import Evaluation
from wordvec.evaluation.retrieval import RetrievalSet, read_retrieval_set
from wordvec.jobs.embed import placement_of
from wordvec.jobs.nodes import require_submitter_seen
from wordvec.jobs.placement import Capacity, place
from wordvec.reading.documents import check_sources
from wordvec.reading.inputs import Inputs
from wordvec.registry.pruning import owner_of
from wordvec.registry.store import Store
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.paths import locate
from wordvec.text.tokenizer import rules_of
from wordvec.training.settings import Placement
from wordvec.tuning.recipe import checked
from wordvec.workflow.settings import Workflow


@dataclass(frozen=True)
class Plan:
    workflow: Workflow
    workdir: Path
    store: Store
    inputs: Inputs
    """`embed` lists them again, as hours may have passed by then."""
    evaluation: Evaluation | None
    gate_set: RetrievalSet | None
    given: FoundModel | None
    """The model to embed with, if the workflow does not train it."""
    parents: dict[str, ModelFolder]

    @classmethod
    def of(cls, workflow: Workflow) -> "Plan":
        if not workflow.input:
            raise UserError("the workflow has no input; add input=PATH to the command.")
        require_submitter_seen()
        workdir, embed, nightly = locate(workflow.folder), workflow.embedding, workflow.nightly
        store = Store.of(workdir)
        rules_of(workflow.prepare)
        inputs = Inputs.find(workflow.input, workflow.read, workdir / "corpus")
        if workflow.trained:
            marks = workflow.preparing.mark_columns
            inputs.read(lambda now: check_sources(now.files, now.reading, marks))
        if embed:
            to_embed = (
                inputs if embed.input == workflow.input else Inputs.find(embed.input, workflow.read)
            )
            to_embed.read(lambda now: check_sources(now.files, now.reading, embed.extra_columns))
        if workflow.tune:
            checked(workflow.tune)
        given = None if workflow.embedded in workflow.trained else workflow.embedded
        judged = nightly.retrieval if nightly else None
        plan = cls(
            workflow,
            workdir,
            store,
            inputs,
            evaluation=Evaluation(workflow.evaluate) if workflow.evaluate else None,
            gate_set=read_retrieval_set(locate(judged)) if judged else None,
            given=find_model(given, workdir) if given else None,
            parents={
                kind: find_model(settings.init_from, workdir).model
                for kind, settings in workflow.trained.items()
                if settings.init_from
            },
        )
        capacity = Capacity.find()
        for placement in plan.placements:
            place(placement, capacity)
        return plan

    @property
    def placements(self) -> list[Placement]:
        """Of every stage that has workers."""
        workflow = self.workflow
        stages: list[Placement | None] = [*workflow.trained.values(), workflow.tune]
        if workflow.embed:
            kind = self.given.model.manifest.kind if self.given else workflow.embedded
            stages.append(placement_of(workflow.embed, str(kind)))
        return list(filter(None, stages))

    def registered_name(self, kind: str) -> str:
        return f"{self.workflow.name}-{kind}"

    @property
    def owner(self) -> str:
        """Marks in MLflow what this workflow logged, which is all that it may prune."""
        return owner_of(self.workdir, nightly=self.workflow.nightly is not None)

    @property
    def vectors(self) -> Path:
        return self.workdir / "vectors"
