"""What a workflow deletes: old versions and reports every night, and all of its past in a purge."""

from wordvec.collection.collection import CollectionManifest
from wordvec.jobs.stage import Stage
from wordvec.registry.pruning import Pruner, named_by
from wordvec.registry.store import StoreError
from wordvec.storage.manifest import MANIFEST
from wordvec.storage.output import discard, writing
from wordvec.workflow.settings import NightlySettings
from wordvec.workflow.steps import Steps

_KINDS = ("cbow", "elmo")


def prune(steps: Steps, settings: NightlySettings) -> list[str]:
    """Returns what needs attention. The night has done its work, so this does not fail it."""
    stage, plan = Stage("prune"), steps.plan
    (kind,) = plan.workflow.trained
    try:
        with plan.store.connected() as client:
            earlier = settings.prune_earlier
            pruner = Pruner(client, plan.store, plan.workflow.name, plan.workdir, earlier)
            name, live = plan.registered_name(kind), named_by(plan.vectors)
            deleted = pruner.prune_versions(name, settings.keep_versions, live).deleted
            # Tonight's report is still to come.
            pruner.prune_reports(settings.keep_reports - 1)
    except (StoreError, OSError) as error:
        return [f"Old versions could not be deleted: {error}"]
    if deleted:
        steps.summaries.append(stage.end("done", f"deleted {', '.join(deleted)}", versions=deleted))
    return []


def purge(steps: Steps) -> list[str]:
    """After a run: delete what it did not make. Returns what needs attention."""
    stage, plan = Stage("purge"), steps.plan
    if (plan.vectors / MANIFEST).exists():
        with writing(plan.vectors, CollectionManifest) as output:
            assert output.previous
            output.commit(output.previous.model_copy(update={"retained": (), "fallback": None}))
    for name in _results_not_made(steps):
        discard(plan.workdir / name)

    current = {uri for s in steps.summaries for uri in s.facts.get("versions", {}).values()}
    current |= named_by(plan.vectors)
    deleted, in_use = [], []
    with plan.store.connected() as client:
        pruner = Pruner(client, plan.store, plan.workflow.name, plan.workdir, earlier=True)
        for kind in _KINDS if plan.workflow.trained else ():
            pruned = pruner.prune_versions(plan.registered_name(kind), 0, current)
            deleted += pruned.deleted
            in_use += [uri for uri in pruned.in_use if uri not in current]
        reports = pruner.prune_reports(0)
    note = f"deleted the earlier vectors, {len(deleted):,} versions and {reports:,} reports"
    steps.summaries.append(stage.end("done", note, deleted=deleted, in_use=in_use, reports=reports))
    return [
        f"{uri} may hold deleted words, and stays as an alias, a copy or a collection names it."
        for uri in in_use
    ]


def _results_not_made(steps: Steps) -> set[str]:
    """The folders of stages that an earlier run had, and this one has not."""
    stale = {"corpus-tonight", *_KINDS, *(f"{kind}-tuned" for kind in _KINDS)}
    if not steps.plan.workflow.nightly:
        stale |= {"corpus-clean", "candidate", "ledger"}
    if not steps.corpus:
        stale.add("corpus")
    used = [model.folder for model in steps.plan.parents.values()]
    if steps.plan.given:
        used.append(steps.plan.given.model.folder)
    made = {summary.facts.get("out") for summary in steps.summaries} | set(map(str, used))
    return {name for name in stale if str(steps.plan.workdir / name) not in made}
