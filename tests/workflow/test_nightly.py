"""The nights' logic. Workers run in this process here; `test_cluster.py` has them on Ray."""

import json
import random
from pathlib import Path

import pytest

import wordvec
from tests.servers import free_ports, mlflow_server
from tests.support import ROOT, TOPICS, documents, run_here, write_jsonl
from wordvec.storage.tables import read_table
from wordvec.training.group import Group

NIGHTLY = ROOT / "workflows" / "nightly.yaml"
SETTINGS = ["workdir=runs", "input=in", "cbow.dim=16", "cbow.epochs=10", "tune=off"]


@pytest.fixture
def night(cli, workdir, monkeypatch):
    for module in ("jobs.prepare", "jobs.embed", "workflow.nightly"):
        monkeypatch.setattr(f"wordvec.{module}.run_tasks", lambda _, t, **k: run_here(t) or ())
    monkeypatch.setattr("wordvec.jobs.train.run_gang", lambda work, *_: work(Group()))
    rows = documents(80, seed=9, sentences=1)
    write_jsonl(Path("judged/corpus.jsonl"), rows)
    queries = [(f"{t}{n}", t, w) for t in TOPICS for n, w in enumerate(TOPICS[t] * 2)]
    write_jsonl(Path("judged/queries.jsonl"), [{"id": q, "text": w} for q, _, w in queries])
    Path("judged/qrels").mkdir()
    lines = (f"{q}\t{r['id']}\t1\n" for q, topic, _ in queries for r in rows if r["topic"] == topic)
    Path("judged/qrels/test.tsv").write_text("".join(lines))
    return lambda *more: cli("run", NIGHTLY, *SETTINGS, "nightly.retrieval=judged", *more, "--json")


def add(name, rows):
    write_jsonl(Path("in", f"{name}.jsonl"), [r | {"id": f"{name}{n}"} for n, r in enumerate(rows)])


def published():
    source = json.loads(Path("runs/vectors/manifest.json").read_text())["model_source"]
    both = (wordvec.load(name).model for name in ("runs/vectors", "models:/nightly-cbow@champion"))
    assert len({model.manifest.id for model in both}) == 1
    return source


def test_a_week_of_nights(night, cli):
    add("first", [row for row in documents(800) if row["topic"] != "music"])
    assert night().stages["gate"]["promoted"]
    assert {stage["status"] for stage in night().stages.values()} == {"unchanged"}

    add("music", documents(800, 1))
    better = night().stages
    assert better["gate"]["promoted"]
    assert 0 < better["gate"]["drift"] < 1
    assert published() == "models:/nightly-cbow/2"

    add("alike", documents(40, 2))
    alike = night().stages
    assert "must gain 1.0%" in alike["gate"]["note"]
    assert (alike["embed"]["embedded"], published()) == (40, "models:/nightly-cbow/2")

    rng, words = random.Random(0), [word for topic in TOPICS.values() for word in topic]
    rng.shuffle(words)
    add("junk", [{"text": " ".join(rng.choices(words[n % 4 :: 4], k=60))} for n in range(3000)])
    assert night().stages["gate"]["kept_out"] == 3000
    (listed,) = Path("runs/ledger").glob("keptout-*")
    assert read_table(listed)["excerpt"].null_count == 0

    add("later", documents(40, 3))
    after = night().stages
    assert "clearly worse" not in after["gate"]["note"]
    assert after["train cbow"]["tokens"] < 10 * 60 * 3000
    assert night("nightly.let_in=true").stages["gate"]["kept_out"] == 0
    assert published() == "models:/nightly-cbow/2"

    cursor = wordvec.read_changes("runs/vectors").cursor
    assert cli("rollback", NIGHTLY, *SETTINGS).code == 0
    assert published() == "models:/nightly-cbow/1"
    assert wordvec.read_changes("runs/vectors", cursor).reload
    assert wordvec.read_vectors("runs/vectors").count_rows() == 600
    assert "no previous model" in cli("rollback", NIGHTLY, *SETTINGS).err
    assert night("nightly.let_in=true").stages["embed"]["unchanged"] == 600
    assert published() == "models:/nightly-cbow/1"
    assert len(list(Path("runs/vectors").glob("vectors-*"))) <= 3


def test_elmo_is_continued_and_judged_on_held_out_text(night):
    elmo = ["cbow=off", "elmo.epochs=1", "nightly.retrieval=null", "evaluate=off"]
    add("first", documents(300))
    first = night(*elmo).stages
    add("second", documents(30, 1))
    second = night(*elmo).stages
    assert (second["select"]["new"], second["embed"]["embedded"]) == (30, 30)
    assert second["train elmo"]["loss"] < first["train elmo"]["loss"]
    assert "cannot be measured" in second["gate"]["note"]
    assert second["embed"]["model"] == "models:/nightly-elmo/1"


def test_an_outage_of_mlflow_loses_no_training(night, workdir, monkeypatch, tmp_path):
    (port,) = free_ports(1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:hunter2@127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    add("first", documents(200))
    failed = night()
    assert failed.code == 2
    assert "run again to register" in failed.err
    with mlflow_server(workdir, port):
        again = night()
        assert again.stages["train cbow"]["status"] == "unchanged"
        assert published() == "models:/nightly-cbow/1"
    stored = b"".join(path.read_bytes() for path in workdir.rglob("*") if path.is_file())
    assert "hunter2" not in failed.err + again.out + again.err + stored.decode("latin-1")
