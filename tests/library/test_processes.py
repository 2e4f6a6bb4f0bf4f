"""The functions in a notebook, in a script with no main guard, and beside the caller's own Ray."""

import os
import subprocess
import sys

import nbformat
from nbclient import NotebookClient

from tests.support import ROOT, documents, write_jsonl

BESIDE_RAY = """
import logging, os, sys
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
os.environ.update(RAY_GRAFANA_HOST="DISABLED", RAY_PROMETHEUS_HOST="DISABLED")
import ray, ray.data, wordvec
from tests.support import documents, knows_the_topics

ray._private.node.Node.start_api_server = lambda *_, **__: None  # it asks cloud metadata addresses
ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)

def state():
    handlers = [logging.getLogger(name).handlers[:] for name in ("", "ray", "ray.data")]
    return dict(os.environ), handlers, ray.get_runtime_context().get_job_id(), os.getcwd()

dataset = ray.data.from_items(documents(2000), override_num_blocks=3)
dataset.take(1)
before, kept = state(), ray.put("mine")
model = wordvec.train_cbow(dataset, dim=16, epochs=20)
assert knows_the_topics(model.model)
assert model.count("ship") == sum(row["text"].count("ship") for row in documents(2000))
assert wordvec.embed(model, "in.jsonl", "vectors")["nodes"] == 1
assert state() == before and ray.get(kept) == "mine"
"""

NOTEBOOK = """
import os, sys, wordvec
before = dict(os.environ)
keys = {"input": "in.jsonl", "workdir": "runs", "cbow": {"dim": 16}, "tune": False}
summary = wordvec.run("cpu", "cbow.epochs=20", **keys)
stages = [stage["stage"] for stage in summary["stages"]]
assert "embed" in stages and "tune cbow" not in stages
assert wordvec.load("runs/vectors").dim == 16
try:
    wordvec.run({"cbow": True}, input="missing")
except wordvec.UserError as error:
    print(error)
assert "ray" not in sys.modules and {k: v for k, v in os.environ.items() if k in before} == before
model = wordvec.train_cbow([list("abcdefgh")] * 1000, dim=16, epochs=10**6, max_minutes=0.03)
"""


def test_a_script_with_its_own_ray_trains_on_a_dataset_and_keeps_that_ray(tmp_path):
    write_jsonl(tmp_path / "in.jsonl", documents(50))
    (tmp_path / "script.py").write_text(BESIDE_RAY)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"PYTHONPATH": str(ROOT), "HOME": str(tmp_path)}
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_a_notebook_runs_a_workflow_and_shows_progress(workdir):
    write_jsonl(workdir.with_name("in.jsonl"), documents(200))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NOTEBOOK)])
    NotebookClient(notebook, timeout=300).execute()
    printed = "".join(output.get("text", "") for output in notebook.cells[0].outputs)
    assert "200 documents embedded" in printed
    assert "missing: no such file" in printed
    assert "% |" in printed.partition("no such file")[2]
