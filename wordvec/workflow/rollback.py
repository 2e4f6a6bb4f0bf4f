"""`rollback`: publish the previous model again, with the documents that are current now."""

from wordvec.api import FoundModel
from wordvec.collection.collection import Collection
from wordvec.errors import UserError
from wordvec.jobs.embed import embed
from wordvec.jobs.stage import Stage, Summary
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.registry.store import Store
from wordvec.registry.versions import make_champion
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.workflow.run import REPORT_FOLDER, RunManifest
from wordvec.workflow.settings import EmbedStage, Workflow


def rollback(workflow: Workflow) -> Summary:
    workdir = locate(workflow.folder)
    stage = Stage("rollback", vectors := workdir / "vectors")
    Collection.open(vectors)
    with writing(workdir / REPORT_FOLDER, RunManifest) as output:
        earlier = Collection.open(vectors).fallback
        if earlier is None:
            raise UserError(f"{vectors} has no previous model to go back to.")
        reading, settings = _as_last_embedded(workflow, output.previous)
        inputs, source = (
            Inputs.find(settings.input, reading, vectors),
            earlier.manifest.model_source,
        )
        if source.startswith(f"models:/{workflow.name}-"):
            # The alias first: if MLflow is down nothing has changed, and one can try again.
            with Store.of(workdir).connected() as client:
                make_champion(client, source, gated=workflow.nightly is not None)
        model = FoundModel(earlier.model, source)
        manifest = embed(model, inputs, vectors, settings, keeps_fallback=False)[0].manifest
    note = f"{source} is published again, with the {manifest.counts.rows:,} current rows"
    return stage.end("done", note, model=source, generation=manifest.generation)


def _as_last_embedded(
    workflow: Workflow, last: RunManifest | None
) -> tuple[ReadSettings, EmbedStage]:
    """The last run's settings, which may have come from its command line. A given input wins."""
    reading, given = workflow.read, workflow.embedding or EmbedStage(input=workflow.input)
    settings = given
    if last and last.reading and last.embedding:
        reading, settings = last.reading, last.embedding
    changes = {
        "input": given.input or settings.input,
        "allow_mass_delete": given.allow_mass_delete,
        "layer": None,  # the stored model has its layer already
    }
    if not changes["input"]:
        raise UserError("a rollback embeds the current documents; add input=PATH to the command.")
    return reading, settings.model_copy(update=changes)
