"""What a failure on one worker does to the others, and to the command."""

import re
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from wordvec.errors import DamagedError, OutageError, UserError
from wordvec.jobs.gang import run_gang
from wordvec.jobs.placement import Workers
from wordvec.jobs.tasks import run_tasks


def by_value(function):
    """Workers cannot import this module, so a task carries its function's code."""
    from ray import cloudpickle

    return partial(
        exec, "import pickle; pickle.loads(code)()", {"code": cloudpickle.dumps(function)}
    )


@pytest.mark.parametrize("kind", [DamagedError, OutageError, ZeroDivisionError])
def test_a_failure_is_raised_once_the_tasks_under_way_have_ended(tmp_path, kind):
    def slow():
        (tmp_path / "began").touch()
        time.sleep(1.5)
        (tmp_path / "ended").touch()

    def failing():
        for _ in range(200):
            time.sleep(0 if (tmp_path / "began").exists() else 0.05)
        raise kind("the cause")

    later = [(tmp_path / f"later-{number}").touch for number in range(30)]
    with pytest.raises(RuntimeError if kind is ZeroDivisionError else kind, match="the cause"):
        run_tasks("test", [by_value(slow), by_value(failing), *later])
    assert (tmp_path / "ended").exists()
    assert len(list(tmp_path.glob("later-*"))) < len(later)


def test_a_task_that_meets_a_passing_fault_is_repeated(tmp_path):
    def task():
        if not (tmp_path / "tried").exists():
            (tmp_path / "tried").touch()
            raise ConnectionResetError
        (tmp_path / "done").touch()

    run_tasks("test", [by_value(task)])
    assert (tmp_path / "done").exists()


@pytest.mark.parametrize("rank", [0, 1])
def test_a_mistake_on_one_rank_ends_all_of_them_without_a_restart(tmp_path, rank):
    def work(group):
        with (tmp_path / f"starts-{group.rank}").open("a") as starts:
            starts.write("x")
        group.sum(1)
        if group.rank == rank:
            raise UserError("the cause")
        group.sum(1)
        (tmp_path / "went on").touch()

    with pytest.raises(UserError, match=r"^the cause$"):
        run_gang(work, Workers("cpu", 2, 1, 0.5), fail_after(100))
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["x", "x"]


def fail_after(seconds):
    """Far less than a collective's time-out."""
    deadline = time.monotonic() + seconds

    def watch():
        assert time.monotonic() < deadline, "the other rank is left waiting"

    return watch


def test_after_a_crash_the_logs_are_where_the_message_says(source, tmp_path):
    script = (
        "import sys; from wordvec.cli.main import main; from wordvec.reading import rejects; "
        "del rejects.JobRejects.gather; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "prepare", source, "--out", tmp_path / "corpus"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "AttributeError" in done.stderr) == (1, True)
    logs = Path(re.search("Ray's logs are in (.*)", done.stderr)[1])
    assert list(logs.glob("session_*/logs/raylet.out"))
    shutil.rmtree(logs)
    assert list((tmp_path / "corpus" / "shards").glob("task-*"))
