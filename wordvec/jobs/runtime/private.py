"""A Ray for one process, on loopback, that starts in seconds and contacts no other host.

This reaches into Ray's private parts, which is why Ray is pinned to one minor release.
"""

import atexit
import gc
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from wordvec.jobs.runtime import forks

ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, it binds every port to 127.0.0.1
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_PROMETHEUS_HOST": "DISABLED",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "TRAIN_ENABLE_SHARE_CUDA_VISIBLE_DEVICES": "1",  # NCCL's workers must see each other's GPUs
}
_OBJECT_STORE_BYTES = 256 << 20  # tasks exchange files, not objects


@cache
def local_resources() -> dict[str, int]:
    from joblib import cpu_count  # it heeds the affinity and a container's quota

    gpus = 0
    if any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        import torch

        gpus = torch.cuda.device_count()
    return {"CPU": cpu_count(), "GPU": gpus}


@contextmanager
def _replaced(owner: object, name: str, replacement: object) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, usual)


def _do_nothing(*_: object, **__: object) -> None:
    pass


class PrivateRay:
    def __init__(self) -> None:
        # Ray's sockets lie in here, and a socket's path may hold about 100 bytes.
        short = None if len(tempfile.gettempdir()) < 20 else "/tmp"
        self.folder = Path(tempfile.mkdtemp(prefix="wordvec-", dir=short))
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        self._server = forks.start_server(self.folder) if sys.platform == "linux" else None

    def start(self, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called while the node's processes come up."""
        import ray

        atexit.register(self._stop, ray)
        with ExitStack() as changes:
            for change in self._changes(ray._private, meanwhile):
                changes.enter_context(_replaced(*change))
            ray.init(
                address="local",
                num_cpus=local_resources()["CPU"],
                num_gpus=local_resources()["GPU"],
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                log_to_driver=False,
                configure_logging=False,
                _temp_dir=str(self.folder),
            )

    def _changes(
        self, inner: Any, meanwhile: Callable[[], None]
    ) -> list[tuple[object, str, object]]:
        """What is replaced in Ray while it starts: an owner, a name and the replacement."""
        node_class = inner.node.Node
        usual_start = node_class.start_raylet

        def start_raylet(node: Any, *arguments: Any) -> None:
            if self._server:
                node._ray_params.setup_worker_path = forks.__file__
            usual_start(node, *arguments)
            meanwhile()
            for _ in range(100):  # Ray itself would look only once a second
                if node.get_gcs_client().get_all_node_info():
                    break
                time.sleep(0.03)

        def agents_python(*_: object) -> list[str]:
            return [sys.executable, forks.__file__ if self._server else "-u"]

        return [
            # Privacy: it asks cloud metadata addresses, and no setting prevents that.
            (node_class, "start_api_server", _do_nothing),
            # Speed: the monitors have nothing to do here, and cost up to a second each.
            (node_class, "start_monitor", _do_nothing),
            (node_class, "start_log_monitor", _do_nothing),
            # Speed: workers and agents start as forks.
            (node_class, "start_raylet", start_raylet),
            (inner.services, "_build_python_executable_command_memory_profileable", agents_python),
            # Speed: an agent that seems to lack its dependencies loads none of its modules.
            (inner.utils, "get_dashboard_dependency_error", ImportError),
        ]

    def _stop(self, ray: Any) -> None:
        ray.shutdown()
        if self._server:
            self._server.communicate()
        forks.remove_unless_kept(self.folder)
        if "triton" not in sys.modules:  # it would report its objects as leaked
            gc.freeze()  # spares a last collection of all that Ray imported
