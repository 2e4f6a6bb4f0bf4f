"""Real processes on loopback: two Ray nodes with a token, `mlflow server`, and one prefix of S3."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from s3fs import S3FileSystem

import wordvec
from tests.servers import free_ports, mlflow_server, serving, wait_for
from tests.support import ROOT, documents, write_jsonl, write_pieces
from wordvec.storage.files import share
from wordvec.storage.paths import locate

CPU = ROOT / "workflows" / "cpu.yaml"
TOKEN = "0123456789abcdef" * 4
DOCUMENTS = 3000


class Cluster(NamedTuple):
    process: subprocess.Popen
    dashboard: str
    environment: dict

    def start(self, *words, **changes):
        command = [sys.executable, "-m", "wordvec", *map(str, words), "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.environment | changes, **pipes)

    def run(self, *words, **changes):
        return ended(self.start(*words, **changes))


def ended(process):
    out, err = process.communicate(timeout=400)
    assert TOKEN not in out + err
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in out + err
    return process.returncode, json.loads(out or "null"), err


@pytest.fixture(scope="module")
def cluster(s3_environment, empty_database):
    dashboard, tracking = free_ports(2)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # socket paths must be short
        folder = Path(name)
        shutil.copy(empty_database, folder)
        for path in write_pieces(folder / "in", documents(DOCUMENTS), 4):
            share(path, locate(f"s3://bucket/team/in/{path.name}"))
        with mlflow_server(folder, tracking) as uri:
            environment = os.environ | {
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
                "AWS_ACCESS_KEY_ID": "team",
                "RAY_AUTH_MODE": "token",
                "RAY_AUTH_TOKEN": TOKEN,
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            }
            command = [sys.executable, "-m", "tests.two_nodes", folder, dashboard]
            address = (folder / "address").read_text
            with serving(command, lambda: address() or None, env=environment, cwd=ROOT) as process:
                environment |= {"RAY_ADDRESS": address(), "MLFLOW_TRACKING_URI": uri}
                yield Cluster(process, f"http://127.0.0.1:{dashboard}", environment)


def has_every_document_once(vectors):
    ids = wordvec.read_vectors(vectors).to_table(["id"])["id"].to_pylist()
    return sorted(ids) == [row["id"] for row in documents(DOCUMENTS)]


def test_a_submitted_workflow_runs_on_both_nodes_with_all_data_on_s3(cluster):
    settings = [
        "input=s3://bucket/team/in",
        "workdir=s3://bucket/team/夜间 job",
        "cbow.dim=16",
        "cbow.epochs=2",
    ]
    code, job, log = cluster.run(
        "submit",
        CPU,
        *settings,
        "cbow.workers=2",
        "nightly=on",
        "tune=off",
        "--address",
        cluster.dashboard,
    )
    assert (code, job["status"]) == (0, "SUCCEEDED"), log
    assert "register: models:/search-cbow/1" in log
    with pytest.raises(PermissionError):
        S3FileSystem(key="team", secret=os.environ["AWS_SECRET_ACCESS_KEY"]).pipe("bucket/a", b"")
    assert (
        wordvec.load("s3://bucket/team/夜间 job/vectors").model.manifest.metrics["merge_bytes"] > 0
    )
    assert has_every_document_once("s3://bucket/team/夜间 job/vectors")
    summary = json.loads(locate("s3://bucket/team/夜间 job/report/manifest.json").read_bytes())[
        "summary"
    ]
    assert [stage["nodes"] for stage in summary["stages"] if "nodes" in stage] == [2, 2]


def test_submit_gives_the_jobs_mistake_and_status(cluster):
    command = ("submit", CPU, "input=s3://bucket/team/absent", "workdir=s3://bucket/team/夜间 job")
    code, _, log = cluster.run(*command, "--address", cluster.dashboard)
    assert code == 2
    assert "s3://bucket/team/absent: no such file" in log
    code, _, log = cluster.run(*command, "--address", cluster.dashboard, RAY_AUTH_TOKEN="wrong")
    assert code == 2
    assert "RAY_AUTH_TOKEN" in log


def test_submit_can_detach(cluster):
    command = (
        "submit",
        CPU,
        "input=s3://bucket/team/absent",
        "workdir=s3://bucket/team/夜间 job",
        "--detach",
    )
    code, job, _ = cluster.run(*command, "--address", cluster.dashboard)
    assert (code, job["status"]) == (0, "SUBMITTED")


def test_check_tries_the_storage_mlflow_and_every_worker(cluster):
    code, found, log = cluster.run(
        "check",
        CPU,
        "input=s3://bucket/team/in",
        "workdir=s3://bucket/team/夜间 job",
        "tune=off",
        "embed=off",
    )
    assert code == 0, log
    checks = {check["stage"]: check for check in found["checks"]}
    assert checks["check workers"]["note"].startswith("2 on cpu")
    assert checks["train cbow"]["tokens"] > 0


MISTAKEN_RANK = """
from wordvec.errors import UserError
from wordvec.jobs.gang import run_gang
from wordvec.jobs.placement import Workers

def work(group):
    group.sum(1)
    if group.rank == 1:
        raise UserError("the cause")
    group.sum(1)

run_gang(work, Workers("cpu", 2, 1, 1), lambda: None)
"""


def test_a_mistake_on_one_node_does_not_leave_the_other_waiting(cluster):
    command = [sys.executable, "-c", MISTAKEN_RANK]
    done = subprocess.run(
        command, env=cluster.environment, capture_output=True, text=True, timeout=150
    )
    assert "\nwordvec.errors.UserError: the cause\n" in done.stderr
    assert "During handling" not in done.stderr


def test_training_survives_a_killed_worker_and_then_a_killed_driver(cluster, corpus):
    out = locate("s3://bucket/team/model")
    command = ["train", "cbow", corpus.folder, "--out", out, "--dim", 16, "--epochs", 10_000]
    command += ["--workers", 2, "--max-minutes", 0.15, "--checkpoint-minutes", 0]

    def workers():
        found = []
        for child in psutil.Process(cluster.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * "".join(child.cmdline()).startswith("ray::RayTrainWorker")
        return found

    def reached():
        return next((path.read_text() for path in out.glob("progress-*")), None)

    driver = cluster.start(*command)
    wait_for(reached)
    (first := workers())[0].kill()
    wait_for(lambda: workers() and not set(first) & set(workers()))
    before = reached()
    wait_for(lambda: reached() != before)
    driver.kill()
    driver.communicate()
    code, summary, log = cluster.run(*command)
    assert code == 0, log
    assert 0 < summary["resumed_at"] < summary["tokens"]


def test_embedding_survives_a_removed_node(cluster, elmo, tmp_path):
    """The last test: the cluster has one node afterwards."""
    rows = documents(DOCUMENTS, sentences=8)
    out = locate("s3://bucket/team/vectors")
    job = cluster.start(
        "embed", elmo.folder, write_jsonl(tmp_path / "in.jsonl", rows), "--out", out
    )
    wait_for(lambda: list(out.glob("work-*/task-*")))
    cluster.process.send_signal(signal.SIGUSR1)
    code, summary, log = ended(job)
    assert (code, summary["embedded"]) == (0, DOCUMENTS), log
    assert has_every_document_once(out)
