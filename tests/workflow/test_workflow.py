import json
import os
import re
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest

import wordvec
from tests.servers import fetch, free_ports, program, serving
from tests.support import ROOT, TOPICS, documents, write_jsonl
from wordvec.jobs.register import record

CPU = ROOT / "workflows" / "cpu.yaml"
MARKUP = "<script>alert('ship')</script> ship"


def test_both_models_on_two_workers_from_text_to_search(cli, workdir):
    source = write_jsonl(Path("in.jsonl"), [*documents(1000), {"id": MARKUP, "text": ""}])
    settings = ["cbow.dim=16", "cbow.epochs=10", "cbow.workers=2", "elmo.epochs=1", "tune=off"]
    settings += ["elmo.workers=2", "embed.keep=topic", f"search.queries={MARKUP}"]
    first = cli("run", CPU, f"input={source}", *settings, "search.words=北京", "--json")
    assert {stage["status"] for stage in first.stages.values()} == {"done"}
    assert {hit["topic"] for hit in first.json["searches"][MARKUP]} == {"sea"}
    assert first.json["neighbours"]["北京"][0]["word"] in TOPICS["城市"]
    assert len(first.err.splitlines()) < 20, "Ray's chatter belongs in its log"

    page = Path(first.json["report"]).read_text()
    assert "<script" not in page
    assert all(part in page for part in ("&lt;script&gt;", "北京", "<polyline", "<mark>"))

    second = cli("run", CPU, f"input={source}", *settings, "--json")
    assert {stage["status"] for stage in second.stages.values()} == {"unchanged"}
    assert second.err.count("up to date, skipped") == len(second.stages)

    client = mlflow.MlflowClient(first.json["tracking_uri"])
    (run,) = client.search_runs([client.get_experiment_by_name("search").experiment_id])
    assert run.data.params["cbow.corpus"] == first.stages["prepare"]["fingerprint"]
    assert run.data.metrics["elmo/corpus/corpus/perplexity"] > 1
    steps = [point.step for point in client.get_metric_history(run.info.run_id, "cbow/loss")]
    assert len(steps) == len(set(steps)) > 10
    assert not [path for path in workdir.rglob("*") if path.suffix in {".pkl", ".nbc", ".pyc"}]

    texts = ["a ship", "北京"]
    for kind in ("cbow", "elmo"):
        registered = wordvec.load(f"models:/search-{kind}@champion").encode(texts)
        assert np.array_equal(registered, wordvec.load(workdir / kind).encode(texts))


def test_a_three_line_corpus_works_and_says_what_it_is_too_small_for(cli, workdir):
    Path("three.txt").write_text("The ship sails.\n北京很大。\nSoup is warm.\n")
    printed = cli("run", CPU, "input=three.txt", "cbow.dim=16", "elmo.epochs=1", "--json")
    assert "tune cbow: skipped: tuning needs at least 16 documents" in printed.err
    assert printed.stages["embed"]["rows"] == 3


def test_a_collection_keeps_its_version_when_the_alias_moves(cli, workdir, source, cbow, elmo):
    for name in ("glove", "other"):
        Path(name).write_text(
            f"ship 1 0\nsoup 0 1\n北京 1 {len(name) + ord(name[0])}\nviolin -1 0\n"
        )
    cli("import", "glove", "--out", "first", "--register", "words")
    embedded = cli("embed", "models:/words@champion", source, "--out", "vectors", "--json",
                   "--max-rejected", 1).json  # fmt: skip
    cli("import", "other", "--out", "second", "--register", "words")
    assert embedded["model"] == "models:/words/1"
    ids = [
        wordvec.load(m).model.manifest.id for m in ("vectors", "first", "models:/words@champion")
    ]
    assert ids[0] == ids[1] != ids[2]

    layer = ("embed", elmo.folder, write_jsonl(Path("few.jsonl"), documents(3)), "--layer", 1)
    assert cli(*layer, "--out", "layer").code == 0
    assert wordvec.load("layer").pooling.mix.tolist() == [0, 1, 0]


def test_mlflow_serves_the_same_vectors(cli, workdir, tuned):
    uri, (port,) = record("served", tuned), free_ports(1)
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", uri, "--port", port]
    environment = os.environ | {
        "MLFLOW_TRACKING_URI": f"sqlite:///{workdir}/mlflow.db",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    url, texts = f"http://127.0.0.1:{port}", ["a ship", "北京", ""]
    with serving(
        [*command, "--env-manager", "local"], lambda: fetch(f"{url}/ping"), env=environment
    ):
        queries, stored = (
            json.loads(fetch(f"{url}/invocations", json.dumps({"inputs": texts} | more).encode()))
            for more in ({}, {"params": {"documents": True}})
        )
    model = wordvec.load(tuned.folder)
    np.testing.assert_allclose(queries["predictions"], model.encode(texts))
    np.testing.assert_allclose(stored["predictions"], model.encode_documents(texts))


def test_a_private_run_listens_on_loopback_and_contacts_no_other_host(workdir, source):
    trace = ["-f", "--seccomp-bpf", "-qq", "-o", "calls", "-e", "trace=bind,connect,sendto,sendmsg"]
    settings = [f"input={source}", "cbow.dim=16", "cbow.epochs=1", "cbow.workers=2", "tune=off"]
    prefixes = ("RAY_", "MLFLOW_", "GLOO_", "DO_NOT_TRACK", "AWS_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}
    command = [program("strace"), *trace, sys.executable, "-m", "wordvec", "run", CPU, *settings]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if "ptrace" in done.stderr.lower():
        pytest.skip("this machine does not allow tracing")
    assert done.returncode == 0, done.stderr
    calls = Path("calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls


def test_a_site_is_searched_and_updated_by_the_ready_workflows_name(cli, workdir):
    (site := workdir.with_name("site")).mkdir()
    for row in documents(40):
        body = f"<nav>Home</nav><h1>Page {row['id']}</h1><p>{row['text']}<h2>More</h2><p>See above."
        (site / f"{row['id']}.html").write_text(body)
    run = ["run", "site", "input=site", "workdir=runs", "cbow.dim=16", "tune.dim=64", "--json"]
    assert cli(*run).stages["embed"]["rows"] == 80
    assert wordvec.load("runs/vectors").model.manifest.tuning.settings["chunk_tokens"] == 200
    (site / "0001.html").unlink()
    (site / "new.md").write_text("# Zebra *crossings*\n\nWait.\n\n## At night\n\nCarry a lamp.")
    assert cli(*run).stages["embed"]["documents"] == 40
    best = cli("search", "runs/vectors", "zebra lamp", "--json").json["results"][0]
    assert (best["id"], best["title"]) == ("new.md", "Zebra crossings")
    assert best["text"] == "At night\n\nCarry a lamp."
    assert "ready workflows: chinese, cpu" in cli("run", "sight").err
