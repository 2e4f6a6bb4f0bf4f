"""`rollback`: publish the previous model again, with the vectors that it made."""

from wordvec.collection.collection import Collection, CollectionManifest
from wordvec.jobs.stage import Stage, Summary
from wordvec.registry.store import Store
from wordvec.registry.versions import make_champion
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.workflow.run import REPORT_FOLDER, RunManifest
from wordvec.workflow.settings import Workflow


def rollback(workflow: Workflow) -> Summary:
    workdir = locate(workflow.folder)
    stage = Stage("rollback", vectors := workdir / "vectors")
    Collection.open(vectors)
    with (
        writing(workdir / REPORT_FOLDER, RunManifest),
        writing(vectors, CollectionManifest) as output,
    ):
        manifest = Collection.open(vectors).rolled_back()
        if manifest.model_source.startswith(f"models:/{workflow.name}-"):
            # The alias first: if MLflow is down nothing has changed, and one can try again.
            with Store.of(workdir).connected() as client:
                make_champion(client, manifest.model_source, gated=workflow.nightly is not None)
        output.commit(manifest)
    note = f"{manifest.model_source} and its {manifest.counts.rows:,} rows are published again"
    return stage.end("done", note, model=manifest.model_source, generation=manifest.generation)
