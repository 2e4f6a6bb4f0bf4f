"""`submit`: run a workflow as a Ray job, with this installation's code."""

import asyncio
import json
import logging
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from wordvec.errors import UserError
from wordvec.jobs.display import say
from wordvec.jobs.nodes import MUST_SEE
from wordvec.jobs.workflow.settings import Workflow
from wordvec.registry.store import Store, without_credentials
from wordvec.storage.paths import local_path

_TESTS = ("analogy", "similarity", "retrieval", "tagging", "senses", "wic", "corpus")
_PATH_KEYS = {"workdir", "input", "user_dictionary", "init_from", "word_vectors", "model", *_TESTS}
_PACKAGE = Path(__file__).parents[2]


def _absolute(value: Any, key: str = "") -> Any:
    """The job runs in a temporary folder."""
    if isinstance(value, dict):
        return {name: _absolute(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_absolute(item, key) for item in value]
    is_path = key in _PATH_KEYS and isinstance(value, str) and ":/" not in value
    names_a_stage = key in {"model", "word_vectors"} and value in {"cbow", "elmo"}
    return str(local_path(value)) if is_path and not names_a_stage else value


def _environment(workflow: Workflow) -> dict[str, str]:
    """Ray shows it to everyone who can list jobs, so no secret travels in it."""
    uri, forwarded = os.environ.get("MLFLOW_TRACKING_URI", ""), {}
    if uri != without_credentials(uri):
        say("submit: MLFLOW_TRACKING_URI holds a password, so the job uses the cluster's own value")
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


def _client(address: str) -> Any:
    if not address.startswith(("http://", "https://")):
        raise UserError("--address is the cluster's dashboard, such as http://127.0.0.1:8265.")
    os.environ.pop("RAY_ADDRESS", None)  # Ray would prefer it to the address
    token_file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if os.environ.get("RAY_AUTH_TOKEN") or token_file.exists():
        os.environ.setdefault("RAY_AUTH_MODE", "token")
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.ERROR)
    logging.disable(logging.INFO)
    shown = without_credentials(address)
    try:
        client = JobSubmissionClient(address)
        client.list_jobs()
    except (ConnectionError, AuthenticationError) as error:
        answer = getattr(error.__context__, "response", None)
        if isinstance(error, AuthenticationError) or getattr(answer, "status_code", 0) in {
            401,
            403,
        }:
            raise UserError(
                f"{shown} refuses this client; set RAY_AUTH_TOKEN to its token."
            ) from None
        raise UserError(f"no Ray cluster answers at {shown}.") from None
    return client


async def _follow(client: Any, job: str) -> None:
    shown = 0

    def show(text: str, offset: int) -> None:
        nonlocal shown
        print(text[max(0, shown - offset) :], end="", file=sys.stderr, flush=True)
        shown = max(shown, offset + len(text))

    while not client.get_job_status(job).is_terminal():
        offset = 0  # a proxy may close the stream, and the next one starts at the beginning
        async for text in client.tail_job_logs(job):
            show(text, offset)
            offset += len(text)
        await asyncio.sleep(0.2)
    show(client.get_job_logs(job), 0)


def submit(workflow: Workflow, address: str, *, detach: bool) -> dict[str, Any]:
    """Returns the job's `id`, `status` and `exit_code`."""
    client = _client(address)
    values = workflow.model_dump(mode="json", exclude_unset=True)
    values["workdir"] = workflow.folder
    values["read"] = values.get("read", {}) | {"max_rejected": workflow.read.max_rejected}
    with TemporaryDirectory() as folder:
        text = yaml.safe_dump(_absolute(values), allow_unicode=True)
        Path(folder, "workflow.yaml").write_text(text, encoding="utf-8")
        job = client.submit_job(
            entrypoint="python -m wordvec run workflow.yaml",
            runtime_env={
                "working_dir": folder,
                "py_modules": [str(_PACKAGE)],
                "excludes": ["__pycache__"],
                "env_vars": _environment(workflow),
            },
        )
    say(f"submit: job {job}; stop it with `ray job stop {job}`")
    if detach:
        return {"id": job, "status": "SUBMITTED", "exit_code": 0}
    asyncio.run(_follow(client, job))
    info = client.get_job_info(job)
    code = 0 if info.status == "SUCCEEDED" else max(1, info.driver_exit_code or 1)
    if code and not info.driver_exit_code:
        say(f"submit: {info.message}")
    return {"id": job, "status": info.status.value, "exit_code": code}
