"""`embed`: documents and a model in, a generation of vectors out."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from wordvec.api import FoundModel
from wordvec.collection.build import Update
from wordvec.collection.collection import Collection, CollectionManifest
from wordvec.collection.settings import EmbedSettings
from wordvec.jobs.inputs import find_inputs
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.placement import Capacity, place
from wordvec.jobs.stage import Stage, Summary
from wordvec.jobs.tasks import Task, run_tasks
from wordvec.reading.documents import check_sources
from wordvec.reading.settings import ReadSettings
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.output import writing


def embed(
    found: FoundModel,
    inputs: Sequence[str],
    out: Path,
    reading: ReadSettings,
    settings: EmbedSettings,
) -> tuple[Collection, Summary]:
    stage = Stage("embed", out)
    files, nodes = find_inputs(inputs, reading, out), set[str]()
    with TemporaryDirectory() as scratch, writing(out, CollectionManifest) as output:
        model = with_layer(found.model, settings.layer, Path(scratch))
        update = Update(output, model, found.source, files, reading, settings)
        if finished := output.finished(update.inputs):
            collection = Collection(out, finished)
        else:
            check_sources(files, reading, settings.extra_columns)
            require_visible(files[0].path, files[-1].path, out)
            capacity = Capacity.find()
            workers = place(settings, capacity)
            gpus = workers.device == "cuda" and model.manifest.kind == "elmo"
            threads = min(settings.threads or 1, max(capacity.node_cpus, default=1))

            def run(tasks: Sequence[Task], *, embeds: bool) -> None:
                count = workers.count if gpus and embeds else settings.workers
                nodes.update(
                    run_tasks(
                        "embed", tasks, workers=count, threads=threads, on_gpus=gpus and embeds
                    )
                )

            collection = update.run(run, "cuda" if gpus else "cpu")
    manifest, counts = collection.manifest, collection.manifest.counts
    if finished:  # the stored counts are those of the run that did the work
        nothing = {"embedded": 0, "upserts": 0, "deletes": 0}
        counts = counts.model_copy(update=nothing | {"unchanged": counts.documents})
    note = (
        f"{counts.embedded:,} documents embedded, {counts.unchanged:,} unchanged, "
        f"{counts.deletes:,} rows deleted, {counts.rows:,} rows in all"
    )
    if counts.rejected:
        note += f"; {counts.rejected:,} rejected, see {out / manifest.rejected}"
    return collection, stage.end(
        "unchanged" if finished else "done",
        note,
        generation=manifest.generation,
        model=manifest.model_source,
        model_id=manifest.space.model_id,
        vectors=str(out / manifest.vectors),
        changes=str(out / manifest.changes),
        rejects=str(out / manifest.rejected),
        nodes=len(nodes),
        **counts.model_dump(),
    )


def with_layer(model: ModelFolder, layer: int | None, scratch: Path) -> ModelFolder:
    """A layer's vectors are another model's, so that queries are encoded the same way."""
    if layer is None:
        return model
    model.require("elmo", "--layer")
    from wordvec.models.elmo_model import ElmoModel

    return ElmoModel(model).with_layer(layer).write(scratch)
