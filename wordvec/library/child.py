"""Doing work that needs Ray in a process of its own.

Ray and MLflow change a process for good: its environment, its logging and its signal handlers. So
the caller only passes on what this process prints. It imports nothing of the caller's script.
"""

import codecs
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeVar

from wordvec.errors import FORESEEN
from wordvec.jobs import runtime
from wordvec.jobs.display import SHOW_BARS, shows_bars
from wordvec.registry.store import chosen_uri
from wordvec.shown import is_quiet, without_credentials

T = TypeVar("T")

_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from wordvec.library.child import work; work(sys.argv[2])"
)
_PACKAGE_HOME = Path(__file__).parents[2]


def in_child(job: Callable[[], T]) -> T:
    """On the Ray that this process has joined, if any. `job` must survive pickling."""
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    if runtime.has_joined():
        environment |= runtime.environment_to_join()
    if uri := chosen_uri():
        environment["MLFLOW_TRACKING_URI"] = uri
    if shows_bars():
        environment[SHOW_BARS] = "1"
    with TemporaryDirectory(prefix="wordvec-") as folder:
        Path(folder, "job").write_bytes(pickle.dumps(job))
        command = [sys.executable, "-P", "-c", _START, str(_PACKAGE_HOME), folder]
        child = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # so Ctrl-C reaches it once, as the end of its input
        )
        assert child.stdin
        printer = threading.Thread(
            target=_pass_on, args=(child.stdout, is_quiet.get()), daemon=True
        )
        printer.start()
        try:
            child.wait()
        finally:
            child.stdin.close()
            child.wait()
            printer.join(1)
        if not (outcome := Path(folder, "outcome")).exists():
            raise RuntimeError(f"the job's process ended with the status {child.returncode}.")
        result, failure = pickle.loads(outcome.read_bytes())
    if failure:
        raise failure
    return result


def _pass_on(printed: IO[bytes], quiet: bool) -> None:
    """Through `sys.stderr`, which in a notebook is not the process's own."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with printed:
        while block := os.read(printed.fileno(), 1 << 16):
            if not quiet:
                print(decoder.decode(block), end="", file=sys.stderr, flush=True)


def work(folder: str) -> None:
    """The child's whole life."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_the_caller, daemon=True).start()
    result: object = None
    failure: Exception | None = None
    try:
        result = pickle.loads(Path(folder, "job").read_bytes())()
    except KeyboardInterrupt:
        return
    except FORESEEN as error:
        failure = error
    except Exception:
        logs = runtime.keep_logs()
        note = f"Ray's logs are in {logs}" if logs else ""
        failure = RuntimeError(
            f"the job failed:\n{without_credentials(traceback.format_exc())}{note}"
        )
    Path(folder, "outcome").write_bytes(pickle.dumps((result, failure)))


def _stop_with_the_caller() -> None:
    os.read(0, 1)  # it returns when the caller is interrupted or killed
    os.kill(os.getpid(), signal.SIGINT)
