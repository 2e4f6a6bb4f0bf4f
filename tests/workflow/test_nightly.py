"""Nights keep up with the collection, and say what they did."""

import random
import re
from pathlib import Path

import wordvec
from tests.servers import free_ports, mlflow_server
from tests.support import TOPICS, documents, outside_data
from tests.workflow.nights import ALWAYS_OLD, add, mlflow_client, published
from wordvec.evaluation.retrieval import read_retrieval_set
from wordvec.storage.tables import read_table

JUDGED = "nightly.retrieval=judged"


def junk(count):
    rng, words = random.Random(0), [word for topic in TOPICS.values() for word in topic]
    rng.shuffle(words)
    return [{"text": " ".join(rng.choices(words[n % 4 :: 4], k=60))} for n in range(count)]


def test_a_week_of_nights(night):
    add("first", [row for row in documents(800) if row["topic"] != "music"])
    assert night(JUDGED).json["outcome"] == "promoted"
    same = night(JUDGED)
    assert {stage["status"] for stage in same.stages.values()} == {"unchanged"}
    assert same.json["outcome"] == "kept"

    add("music", documents(800, 1))
    better = night(JUDGED).stages
    assert better["gate"]["promoted"]
    assert 0 < better["gate"]["drift"] < 1
    assert published() == "models:/nightly-cbow/2"

    add("alike", documents(40, 2))
    alike = night(JUDGED, "nightly.fail_on_attention=true")
    assert "must gain 1.0%" in alike.stages["gate"]["note"]
    assert (alike.json["outcome"], published()) == ("kept", "models:/nightly-cbow/2")
    assert alike.stages["embed"]["embedded"] == 40

    add("junk", junk(3000))
    add("beside", documents(40, 4))
    spoilt = night(JUDGED)
    assert (spoilt.json["outcome"], spoilt.stages["gate"]["kept_out"]) == ("needs attention", 3000)
    assert "3,000 new documents are kept out" in Path(spoilt.json["report"]).read_text()[:4000]
    (listed,) = Path("runs/ledger").glob("keptout-*")
    assert read_table(listed)["excerpt"].null_count == 0
    assert not Path("runs/trial").exists()

    add("later", documents(40, 3))
    after = night(JUDGED)
    assert after.json["outcome"] == "kept"
    assert after.stages["train cbow"]["tokens"] < 10 * 60 * 3000

    let_in = night(JUDGED, "nightly.let_in=true")
    assert (let_in.stages["gate"]["kept_out"], published()) == (0, "models:/nightly-cbow/2")
    assert "blocked" in let_in.json["attention"][0]
    still = night(JUDGED, "nightly.let_in=true", "nightly.fail_on_attention=true")
    assert (still.code, "needs attention: The gate is blocked" in still.err) == (3, True)
    assert len(list(Path("runs/vectors").glob("vectors-*"))) <= 3


def test_an_old_champion_is_replaced_and_mlflow_tells_the_nights_apart(night):
    rows = documents(840)
    add("rows", rows[:800])
    night(JUDGED)
    rows[0]["text"] += " The tide."
    add("rows", rows[:790])
    add("more", rows[800:])
    assert night(JUDGED).json["outcome"] == "kept"
    last = night(JUDGED, ALWAYS_OLD, "evaluate=off")
    assert "the champion is old" in last.stages["gate"]["note"]
    assert published() == "models:/nightly-cbow/2"
    assert "Trend" in Path(last.json["report"]).read_text()

    client = mlflow_client()
    third, second, first = client.search_runs(
        [client.get_experiment_by_name("nightly").experiment_id]
    )
    for run, outcome in ((first, "promoted"), (second, "kept"), (third, "promoted")):
        assert run.data.tags["outcome"] == outcome
        assert re.fullmatch(rf"\d{{4}}-\d\d-\d\d {outcome}", run.info.run_name)
    counts = {
        name: second.data.metrics[f"documents/{name}"] for name in ("added", "changed", "deleted")
    }
    assert counts == {"added": 40, "changed": 1, "deleted": 10}
    assert {"gate/English/candidate", "gate/all/gain", "label_free/bm25"} < {*second.data.metrics}
    assert "must gain" in second.data.tags["verdict"]
    seconds = sum(stage["seconds"] for stage in last.stages.values())
    assert third.info.end_time - third.info.start_time >= 1000 * seconds


def test_a_new_language_is_learned_whatever_the_judged_queries_cover(night):
    english, chinese = (outside_data(f"eval/retrieval/{n}") for n in ("cranfield", "cmrc2018"))
    settings = ["cbow.dim=32", "tune.dim=128", "tune.epochs=30", f"nightly.retrieval={english}"]
    for folder in (english, chinese):
        texts = read_retrieval_set(folder).documents
        add(folder.name, [{"text": text} for text in texts if text.strip()])
        summary = night(*settings, "evaluate=off").json
        assert (summary["outcome"], summary["documents"]["rejected"]) == ("promoted", 0)
    assert "中国" in wordvec.load("runs/vectors")


def test_elmo_is_continued_and_promoted_where_nothing_tells_the_two_apart(night):
    elmo = ["cbow=off", "elmo.epochs=1", "evaluate=off"]
    add("first", documents(500))
    first = night(*elmo).stages
    add("second", documents(30, 1))
    second = night(*elmo).stages
    assert (second["select"]["new"], second["embed"]["added"]) == (30, 30)
    assert second["train elmo"]["loss"] < first["train elmo"]["loss"]
    assert second["gate"]["label_free"]["queries"] >= 20
    assert second["embed"]["model"] == "models:/nightly-elmo/2"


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
