"""Sending a command to a cluster through Ray's Jobs API, and following it."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from wordvec.errors import UserError
from wordvec.shown import say, without_credentials

_PACKAGE = Path(__file__).parents[1]


class Job(NamedTuple):
    id: str
    status: str
    exit_code: int


def connect(address: str) -> Any:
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


async def _show_log(client: Any, job: str) -> None:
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


def start(client: Any, command: str, folder: str, environment: dict[str, str]) -> Job:
    """The command runs in a copy of `folder`, with this installation's code."""
    job = client.submit_job(
        entrypoint=command,
        runtime_env={
            "working_dir": folder,
            "py_modules": [str(_PACKAGE)],
            "excludes": ["__pycache__"],
            "env_vars": environment,
        },
    )
    say(f"submit: job {job}; stop it with `ray job stop {job}`")
    return Job(job, "SUBMITTED", 0)


def follow(client: Any, job: Job) -> Job:
    """Show its log until it ends."""
    asyncio.run(_show_log(client, job.id))
    info = client.get_job_info(job.id)
    code = 0 if info.status == "SUCCEEDED" else max(1, info.driver_exit_code or 1)
    if code and not info.driver_exit_code:
        say(f"submit: {info.message}")
    return Job(job.id, info.status.value, code)
