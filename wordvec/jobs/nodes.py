"""Refusing local paths that a cluster's other nodes cannot see."""

import json
import os
from pathlib import Path
from typing import Any

from wordvec.errors import UserError
from wordvec.jobs import runtime
from wordvec.storage.paths import filesystem_of

MUST_SEE = "WORDVEC_MUST_SEE"
"""Set by `submit`: a JSON list of paths that exist where the job was submitted."""

_REMEDY = "Use an s3:// path, or a folder that is mounted at the same place on every node."


def require_submitter_seen() -> None:
    for path in json.loads(os.environ.get(MUST_SEE, "[]")):
        if not os.path.exists(path):
            raise UserError(
                f"the cluster cannot see {path}. {_REMEDY} For MLflow, set MLFLOW_TRACKING_URI to "
                "a server."
            )


def require_visible(*paths: Path) -> None:
    """The paths must exist here."""
    if not runtime.is_private() and not all(map(filesystem_of, paths)):
        require_visible_on(runtime.connect(), *paths)


def require_visible_on(ray: Any, *paths: Path) -> None:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    local = [str(path) for path in paths if not filesystem_of(path)]
    probe = ray.remote(num_cpus=0)(lambda: [path for path in local if not os.path.exists(path)])
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    answers = [
        probe.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(n["NodeID"], True)
        ).remote()
        for n in nodes
    ]
    for node, missing in zip(nodes, ray.get(answers), strict=True):
        if missing:
            raise UserError(f"the node {node['NodeName']} cannot see {missing[0]}. {_REMEDY}")
