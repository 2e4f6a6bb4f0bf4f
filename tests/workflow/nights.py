"""What the tests of nights share. Their jobs run in this process; `test_cluster.py` has Ray."""

import json
from pathlib import Path

import pytest

import wordvec
from tests.support import ROOT, TOPICS, documents, write_jsonl
from wordvec.jobs.runtime import without_ray
from wordvec.registry.store import Store

NIGHTLY = ROOT / "workflows" / "nightly.yaml"
SETTINGS = ["workdir=runs", "input=in", "cbow.dim=16", "cbow.epochs=10", "tune=off"]
ALWAYS_OLD = "nightly.max_age_days=0"


@pytest.fixture
def night(cli, workdir):
    """The folder `judged` has queries that ask for a topic."""
    rows = documents(80, seed=9, sentences=1)
    write_jsonl(Path("judged/corpus.jsonl"), rows)
    queries = [(f"{t}{n}", t, w) for t in TOPICS for n, w in enumerate(TOPICS[t] * 2)]
    write_jsonl(Path("judged/queries.jsonl"), [{"id": q, "text": w} for q, _, w in queries])
    Path("judged/qrels").mkdir()
    lines = (f"{q}\t{r['id']}\t1\n" for q, topic, _ in queries for r in rows if r["topic"] == topic)
    Path("judged/qrels/test.tsv").write_text("".join(lines))

    def run(*more, command="run"):
        with without_ray():
            return cli(command, NIGHTLY, *SETTINGS, *more, "--json")

    return run


def add(name, rows):
    write_jsonl(Path("in", f"{name}.jsonl"), [r | {"id": f"{name}{n}"} for n, r in enumerate(rows)])


def published():
    source = json.loads(Path("runs/vectors/manifest.json").read_text())["model_source"]
    both = (wordvec.load(name).model for name in ("runs/vectors", "models:/nightly-cbow@champion"))
    assert len({model.manifest.id for model in both}) == 1
    return source


def mlflow_client():
    with Store.of(Path("runs").absolute()).connected() as client:
        return client
