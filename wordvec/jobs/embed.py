"""`embed`: documents and a model in, a generation of vectors out."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from wordvec.api import FoundModel
from wordvec.collection.build import Build, Built
from wordvec.collection.collection import Collection, CollectionManifest
from wordvec.collection.settings import EmbedSettings
from wordvec.jobs.inputs import input_notes, left_out_facts
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.placement import Capacity, find_workers, without_gpus
from wordvec.jobs.stage import Stage, Status, Summary
from wordvec.jobs.tasks import run_tasks
from wordvec.reading.documents import check_sources
from wordvec.reading.inputs import Inputs
from wordvec.registry.pruning import note_collection
from wordvec.registry.store import Store
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.output import writing
from wordvec.storage.tasks import Task
from wordvec.training.settings import Placement


def embed(
    found: FoundModel,
    inputs: Inputs,
    out: Path,
    settings: EmbedSettings,
    *,
    keeps_fallback: bool = True,
) -> tuple[Collection, Summary]:
    stage = Stage("embed", out)
    with TemporaryDirectory() as scratch, writing(out, CollectionManifest) as output:
        model = with_layer(found.model, settings.layer, Path(scratch))

        def build(now: Inputs) -> tuple[Collection, Summary]:
            return _embed(stage, Build(output, model, found.source, now, settings, keeps_fallback))

        if output.previous is None or output.previous.model_source != found.source:
            _protect_version(found, out)
        return inputs.read(build)


def _protect_version(found: FoundModel, out: Path) -> None:
    """From being pruned. That of a vectors folder is looked for in the store beside it."""
    lender = found.model.folder.parent
    if found.source.startswith("models:/") and (store := found.store or Store.beside(lender)):
        note_collection(store, found.source, out)


def placement_of(settings: EmbedSettings, kind: str) -> Placement:
    """CBOW looks its vectors up on the CPU."""
    return settings if kind == "elmo" else without_gpus(settings)


def _embed(stage: Stage, build: Build) -> tuple[Collection, Summary]:
    inputs, settings = build.inputs, build.settings
    if collection := build.finished():
        return collection, _summary(stage, "unchanged", Built(collection, {}), inputs, 0, [])
    advice = check_sources(inputs.files, inputs.reading, settings.extra_columns)
    require_visible(inputs.files[0].path, inputs.files[-1].path, build.output.folder)
    workers = find_workers(placement_of(settings, build.model.manifest.kind))
    uses_gpus = workers.device == "cuda" and build.model.manifest.kind == "elmo"
    threads = min(settings.threads or 1, max(Capacity.find().node_cpus, default=1))
    nodes: set[str] = set()

    def run(tasks: Sequence[Task], *, embeds: bool) -> None:
        on_gpus = uses_gpus and embeds
        count = workers.count if on_gpus else settings.workers
        nodes.update(run_tasks("embed", tasks, workers=count, threads=threads, on_gpus=on_gpus))

    built = build.run(run, "cuda" if uses_gpus else "cpu")
    return built.collection, _summary(stage, "done", built, inputs, len(nodes), advice)


def _summary(
    stage: Stage, status: Status, built: Built, inputs: Inputs, nodes: int, advice: list[str]
) -> Summary:
    out, manifest = built.collection.folder, built.collection.manifest
    counts = manifest.counts
    if status == "unchanged":  # the stored counts are those of the run that did the work
        nothing = dict.fromkeys(
            ["embedded", "upserts", "deletes", "added", "changed", "deleted"], 0
        )
        counts = counts.model_copy(update=nothing | {"unchanged": counts.documents})
    notes = [
        f"{counts.embedded:,} documents embedded, {counts.unchanged:,} unchanged, "
        f"{counts.deletes:,} rows deleted, {counts.rows:,} rows in all"
    ]
    if counts.hashed_ids:
        notes.append(f"{counts.hashed_ids:,} ids are hashes of the text (--id-column names others)")
    if counts.hashed_ids or counts.repeats:
        notes.append(f"{counts.repeats:,} repeats collapsed")
    for name, type_ in built.retyped.items():
        notes.append(f"the column '{name}' now has the type {type_}, so indexes must reload")
    return stage.end(
        status,
        "; ".join(notes + input_notes(inputs, counts.rejected, out / manifest.rejected) + advice),
        generation=manifest.generation,
        model=manifest.model_source,
        model_id=manifest.space.model_id,
        vectors=str(out / manifest.vectors),
        changes=str(out / manifest.changes),
        rejects=str(out / manifest.rejected),
        retyped=built.retyped,
        left_out=left_out_facts(inputs),
        nodes=nodes,
        **counts.model_dump() | {"hashed_ids": counts.hashed_ids or 0},
    )


def with_layer(model: ModelFolder, layer: int | None, scratch: Path) -> ModelFolder:
    """A layer's vectors are another model's, so that queries are encoded the same way."""
    if layer is None:
        return model
    model.require("elmo", "--layer")
    from wordvec.models.elmo_model import ElmoModel

    return ElmoModel(model).with_layer(layer).write(scratch)
