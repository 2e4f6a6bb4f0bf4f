"""`submit`: run a workflow as a Ray job, with this installation's code."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from wordvec.jobs import submission
from wordvec.jobs.nodes import MUST_SEE
from wordvec.registry.store import Store
from wordvec.shown import say, without_credentials
from wordvec.storage.paths import local_path
from wordvec.workflow.settings import Workflow

_TESTS = ("analogy", "similarity", "retrieval", "tagging", "senses", "wic", "corpus")
_PATH_KEYS = {
    "workdir",
    "input",
    "user_dictionary",
    "init_from",
    "word_vectors",
    "model",
    "pairs",
    *_TESTS,
}


def _absolute(value: Any, key: str = "") -> Any:
    """The job runs in a temporary folder."""
    if isinstance(value, dict):
        return {name: _absolute(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_absolute(item, key) for item in value]
    is_path = key in _PATH_KEYS and isinstance(value, str) and ":/" not in value
    if key == "teacher" and value and ":/" not in value:  # or else it is a model's name
        is_path = local_path(value).is_dir()
    names_a_stage = key in {"model", "word_vectors"} and value in {"cbow", "elmo"}
    return str(local_path(value)) if is_path and not names_a_stage else value


def _environment(workflow: Workflow) -> dict[str, str]:
    """Ray shows it to everyone who can list jobs, so no secret travels in it."""
    uri, forwarded = os.environ.get("MLFLOW_TRACKING_URI", ""), {}
    if uri != without_credentials(uri):
        say(
            "submit: MLFLOW_TRACKING_URI may hold a secret, so the job uses the cluster's own value"
        )
    elif uri:
        forwarded["MLFLOW_TRACKING_URI"] = uri
    folders = [] if workflow.folder.startswith("s3://") else [local_path(workflow.folder)]
    if forwarded and (file := Store.of().file):
        forwarded["MLFLOW_TRACKING_URI"] = f"sqlite:///{file}"
        folders.append(file.parent)
    markers = [folder / ".wordvec-submitted" for folder in folders]
    for marker in markers:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return forwarded | {MUST_SEE: json.dumps(list(map(str, markers)))}


def submit(workflow: Workflow, address: str, *, detach: bool) -> submission.Job:
    client = submission.connect(address)
    values = workflow.model_dump(mode="json", exclude_unset=True)
    values["workdir"] = workflow.folder
    with TemporaryDirectory() as folder:
        text = yaml.safe_dump(_absolute(values), allow_unicode=True)
        Path(folder, "workflow.yaml").write_text(text, encoding="utf-8")
        command = "python -m wordvec run workflow.yaml"
        job = submission.start(client, command, folder, _environment(workflow))
    return job if detach else submission.follow(client, job)
