"""Starting a private Ray's workers and agents as forks of a process that has imported Ray.

Ray Data and Ray Train start six processes or more for even the smallest job, and each would
spend two seconds on imports. Ray runs this file in place of its own launcher, so the file imports
only the standard library. The launcher hands its arguments to the server and waits for the fork.
"""

import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from select import select

_ADDRESS = "WORDVEC_FORKS"
_KEEP = "keep"
_CONTEXT = "--serialized-runtime-env-context="
_PRELOADED = ("ray.data", "ray.train", "ray.train.v2.api.data_parallel_trainer", "pyarrow.parquet")


def keep(scratch: Path) -> None:
    (scratch / _KEEP).touch()


def remove_unless_kept(scratch: Path) -> None:
    if not (scratch / _KEEP).exists():
        shutil.rmtree(scratch, ignore_errors=True)


def start_server(scratch: Path) -> subprocess.Popen[bytes]:
    """It ends with its standard input, also if the driver is killed, and then tidies `scratch`."""
    os.environ[_ADDRESS] = str(scratch / "forks")
    with socket.socket(socket.AF_UNIX) as listener, (scratch / "forks.log").open("w") as log:
        listener.bind(os.environ[_ADDRESS])
        listener.listen()
        return subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            env={"OMP_NUM_THREADS": "1"} | os.environ,  # NumPy reads it once, on import
            start_new_session=True,
        )


def _serve(listener: socket.socket) -> None:
    for name in _PRELOADED:
        import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while listener in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as launcher:
            if os.fork() == 0:
                listener.close()
                return _become_worker(launcher)
    for child in import_module("psutil").Process().children(recursive=True):
        with suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGKILL)
    remove_unless_kept(Path(os.environ[_ADDRESS]).parent)
    os._exit(0)


def _become_worker(launcher: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)  # Ray ends a worker by its process group
    words, environment = json.loads(launcher.makefile().read())
    context = next((word for word in words if word.startswith(_CONTEXT)), _CONTEXT + "{}")
    os.environ.clear()
    os.environ.update(environment | json.loads(context.removeprefix(_CONTEXT)).get("env_vars", {}))
    sys.argv = [word for word in words if not word.startswith((_CONTEXT, "--language", "-s"))]
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")


def _launch() -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[_ADDRESS])
        server.sendall(json.dumps([sys.argv[1:], dict(os.environ)]).encode())
        server.shutdown(socket.SHUT_WR)
        server.recv(1)


if __name__ == "__main__":
    if sys.argv[1].isdigit():
        _serve(socket.socket(fileno=int(sys.argv[1])))
    else:
        _launch()
