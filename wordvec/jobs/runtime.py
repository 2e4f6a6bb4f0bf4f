"""The Ray that jobs run on: a cluster if an address is given, else a private one on loopback.

It is started when a job first has work for it, and serves the rest of the process.
"""

import atexit
import logging
import os
import secrets
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import DEFAULT, patch

from wordvec.errors import UserError

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.4",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}
_ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, it binds every port to 127.0.0.1
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_PROMETHEUS_HOST": "DISABLED",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_OBJECT_STORE_BYTES = 256 << 20  # tasks exchange files, not objects


@dataclass
class _State:
    scratch: Path | None = None
    """Ray's own folder, if this process started a private Ray."""
    log: Path | None = None
    keep_scratch: bool = False
    connected: bool = False


_state = _State()


def is_private() -> bool:
    """Whether the work runs, or will run, on a Ray of this process's own."""
    if _state.scratch:
        return True
    joined = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return not joined and os.environ.get("RAY_ADDRESS", "local") in {"", "local"}


def log_to(path: Path) -> None:
    """Where Ray's messages go, unless it has started already."""
    _state.log = _state.log or path


def keep_logs() -> Path | None:
    """After an unforeseen failure: leave Ray's logs in place, and say where."""
    _state.keep_scratch = True
    return _state.scratch


def scratch() -> Path:
    assert _state.scratch
    return _state.scratch


@cache
def local_resources() -> dict[str, float]:
    from ray._private.utils import get_num_cpus

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    gpus = 0
    if any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        import torch

        gpus = torch.cuda.device_count()
    return {"CPU": max(1, min(get_num_cpus(), allowed or 1)), "GPU": gpus}


def imported() -> Any:
    """Ray, which reads its environment when it is imported."""
    if not _state.connected:
        for name, value in _QUIET.items():
            os.environ.setdefault(name, value)
        if is_private():
            os.environ.update(_ON_LOOPBACK)
    import ray

    return ray


def connect() -> Any:
    """Ray, ready for work."""
    ray = imported()
    if not _state.connected:
        for library in ("ray.data", "ray.train"):  # they set up their logging when imported
            import_module(library)

        if is_private():
            _start_private(ray)
        elif not ray.is_initialized():
            _silence()
            try:
                ray.init(log_to_driver=False, configure_logging=False)
            except ConnectionError as error:
                raise UserError(f"no Ray cluster answers at RAY_ADDRESS: {error}") from None
        _state.connected = True
    return ray


def _silence() -> None:
    log = _state.log or (_state.scratch and _state.scratch / "driver.log")
    handler = logging.FileHandler(log, "w", "utf-8") if log else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for name in ("ray", "ray.data", "ray.train"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False


def _start_private(ray: Any) -> None:
    # Ray's sockets lie in here, and a socket's path may hold about 100 bytes.
    short = None if len(tempfile.gettempdir()) < 20 else "/tmp"
    _state.scratch = folder = Path(tempfile.mkdtemp(prefix="wordvec-", dir=short))
    atexit.register(_stop_private, ray)
    _silence()
    resources = local_resources()
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    # The API server asks cloud metadata addresses, and no setting prevents that.
    # The two monitors have nothing to do here, and starting them takes a second.
    unused = dict.fromkeys(("start_api_server", "start_monitor", "start_log_monitor"), DEFAULT)
    with patch.multiple("ray._private.node.Node", **unused):
        ray.init(
            address="local",
            num_cpus=resources["CPU"],
            num_gpus=resources["GPU"],
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            log_to_driver=False,
            configure_logging=False,
            _temp_dir=str(folder),
        )


def _stop_private(ray: Any) -> None:
    ray.shutdown()
    if not _state.keep_scratch:
        shutil.rmtree(scratch(), ignore_errors=True)
