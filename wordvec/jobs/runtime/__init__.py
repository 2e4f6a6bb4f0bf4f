"""The Ray that jobs run on: a cluster if an address is given, else a private one on loopback.

It is started when a job first has work for it, and serves the rest of the process.
"""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from wordvec.errors import UserError
from wordvec.jobs.runtime import forks
from wordvec.jobs.runtime.private import ON_LOOPBACK, PrivateRay
from wordvec.shown import without_credentials

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it prints a stack trace for a plain SIGTERM
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


@dataclass
class _State:
    private: PrivateRay | None = None
    log: Path | None = None
    connected: bool = False


_state = _State()
_without_ray = ContextVar("without_ray", default=False)


@contextmanager
def without_ray() -> Iterator[None]:
    """Within it, jobs do their work in the calling thread."""
    token = _without_ray.set(True)
    try:
        yield
    finally:
        _without_ray.reset(token)


def is_without_ray() -> bool:
    return _without_ray.get()


def has_joined() -> bool:
    """Whether this process is connected to any Ray."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def is_private() -> bool:
    """Whether the work stays on this machine: on a Ray of this process's own, or on none."""
    if _state.private or is_without_ray():
        return True
    return not has_joined() and os.environ.get("RAY_ADDRESS", "local") in {"", "local"}


def log_to(path: Path) -> None:
    """Where Ray's messages go, unless it has started already."""
    _state.log = _state.log or path


def keep_logs() -> Path | None:
    """After an unforeseen failure: leave Ray's logs in place, and say where."""
    if _state.private is None:
        return None
    forks.keep(_state.private.folder)
    return _state.private.folder


def scratch() -> Path:
    assert _state.private
    return _state.private.folder


def _set_environment() -> None:
    """Ray reads it when it is imported."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    if is_private():
        os.environ.update(ON_LOOPBACK)


def environment_to_join() -> dict[str, str]:
    """With which another process works on the Ray that this one has joined, as this one would."""
    import ray

    if ray.util.client.ray.is_connected():
        raise UserError("jobs do not run through Ray Client (ray://); use `wordvec submit`.")
    context = ray.get_runtime_context()
    environment = {"RAY_ADDRESS": context.gcs_address}
    if context.runtime_env:
        job = {"runtime_env": dict(context.runtime_env)}
        environment["RAY_JOB_CONFIG_JSON_ENV_VAR"] = json.dumps(job)
    return environment


def connect() -> Any:
    """Ray, ready for work."""
    if not _state.connected:
        _set_environment()
        if is_private():
            _state.private = PrivateRay()
            _state.private.start(meanwhile=_import_libraries)
        else:
            _join()
        _state.connected = True
    return sys.modules["ray"]


def _join() -> None:
    address = os.environ.get("RAY_ADDRESS", "")
    if address.startswith(("http://", "https://", "ray://")) and not has_joined():
        raise UserError(
            f"RAY_ADDRESS is {without_credentials(address)}, and jobs cannot run from outside a "
            "cluster. Send the workflow there with `wordvec submit WORKFLOW.yaml --address "
            "http://HOST:8265`, or unset RAY_ADDRESS to work on this machine."
        )
    import ray

    _import_libraries()
    try:
        ray.init(log_to_driver=False, configure_logging=False, ignore_reinit_error=True)
    except ConnectionError as error:
        raise UserError(f"no Ray cluster answers at RAY_ADDRESS: {error}") from None


def _import_libraries() -> None:
    """They set up their logging when imported, so it can be redirected only afterwards."""
    log = _state.log
    if log is None and _state.private:
        log = _state.private.folder / "driver.log"
    handler = logging.FileHandler(log, "w", "utf-8") if log else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for name in ("ray", "ray.data", "ray.train"):
        import_module(name)
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
