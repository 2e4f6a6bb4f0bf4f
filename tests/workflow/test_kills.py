"""A workflow whose driver is killed in each stage in turn."""

import subprocess
import sys
from pathlib import Path

import mlflow
import psutil

import wordvec
from tests.servers import wait_for
from tests.support import ROOT, documents, write_pieces

SIGNS = {
    "prepare": "corpus/shards/windows-*",
    "train": "cbow/checkpoint-*",
    "tune": "cbow-tuned/checkpoint-*",
    "register": "mlartifacts/*/artifacts/model-*",
    "embed": "vectors/work-*/task-*",
}
SETTINGS = ["cbow.dim=16", "cbow.epochs=300", "tune.epochs=20", "evaluate=off", "input=in"]
SETTINGS += ["cbow.checkpoint_minutes=0", "tune.checkpoint_minutes=0"]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_after_a_kill_in_every_stage_each_document_is_there_once(cli, workdir):
    write_pieces(Path("in"), rows := documents(2000), 6)
    words = ["run", ROOT / "workflows" / "cpu.yaml", *SETTINGS]
    for sign in SIGNS.values():
        driver = psutil.Popen([sys.executable, "-m", "wordvec", *words], stderr=subprocess.PIPE)
        wait_for(lambda s=sign, d=driver: d.poll() is not None or list(workdir.glob(s)))
        assert driver.poll() is None, driver.stderr.read()
        helpers = driver.children(recursive=True)
        driver.kill()
        driver.communicate()
        wait_for(lambda h=helpers: all(map(is_gone, h)))

    last = cli(*words, "--json")
    assert min(last.stages[stage]["resumed_at"] for stage in ("train cbow", "tune cbow")) > 0
    ids = wordvec.read_vectors(workdir / "vectors").to_table(["id"])["id"].to_pylist()
    assert sorted(ids) == [row["id"] for row in rows]
    client = mlflow.MlflowClient(last.json["tracking_uri"], last.json["tracking_uri"])
    (version,) = client.search_model_versions()
    steps = [point.step for point in client.get_metric_history(version.run_id, "cbow/loss")]
    assert len(steps) == len(set(steps)) > 1
