"""`check`: try all that a night needs, in a minute or two."""

from functools import partial
from pathlib import Path
from uuid import uuid4

from wordvec.errors import UserError
from wordvec.jobs.gang import run_gang
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.placement import find_workers
from wordvec.jobs.stage import Stage, Summary
from wordvec.models.gpu_trial import gpu_fault
from wordvec.registry.runs import try_writing
from wordvec.storage.files import write_text
from wordvec.storage.output import writing
from wordvec.training.group import Group
from wordvec.workflow.plan import Plan
from wordvec.workflow.rehearsal import rehearse
from wordvec.workflow.run import RunManifest
from wordvec.workflow.settings import Workflow


def check(workflow: Workflow) -> list[Summary]:
    stage = Stage("check inputs")
    plan = Plan.of(workflow)
    files = plan.inputs.files
    summaries = [stage.end("done", f"{len(files):,} files, {sum(f.size for f in files):,} bytes")]

    stage = Stage("check MLflow")
    try_writing(plan.store, workflow.name)
    summaries.append(stage.end("done", f"{plan.store} takes runs and files"))

    with writing(plan.workdir / "check", RunManifest) as output:
        stage = Stage("check storage")
        require_visible(files[0].path, output.folder)
        probe = output.folder / f"probe-{uuid4().hex[:16]}.json"
        write_text(probe, "{}")
        summaries.append(stage.end("done", f"{plan.workdir} can be leased and written"))
        try:
            for workers in dict.fromkeys(map(find_workers, plan.placements)):
                stage = Stage("check workers")
                run_gang(partial(_try_worker, probe), workers, lambda: None)
                note = f"{workers.count} on {workers.device} read the storage and joined a sum"
                if workers.device == "cuda":
                    note += "; their kernels match the references"
                summaries.append(stage.end("done", note))
            summaries += rehearse(plan, output.folder)
        finally:
            output.prune(None)
    return summaries


def _try_worker(probe: Path, group: Group) -> None:
    total, readers = group.sum(group.rank + 1, probe.exists())
    if total != group.size * (group.size + 1) // 2:
        raise UserError(f"a sum over {group.size} workers gave a wrong result.")
    if readers != group.size:
        raise UserError(f"only {readers:.0f} of {group.size} workers can read {probe.parent}.")
    if group.device == "cuda" and (fault := gpu_fault()):
        raise UserError(f"the GPU of worker {group.rank} cannot be used: {fault}.")
