"""What release 0.2.0 stored.

`runs` is the work folder of `nightly.yaml` after nights on `documents(40)` and `documents(44)`.
`elmo` and `elmo-tuned` were trained on its corpus. `hashed` holds the ten rows of `beir.jsonl`,
whose `_id` that release did not read. `expected.json` has the values that they all gave.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import mlflow
import numpy as np
import pytest

import wordvec
from tests.support import documents, write_jsonl
from wordvec.corpus.corpus import Corpus

MADE_IN = "/tmp/released-0.2.0"
MLFLOW_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Unpacks into the current folder, and tells MLflow's store where its files are now."""
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).parent / "released" / "0.2.0.tar.xz") as archive:
        archive.extractall(filter="data")
    with closing(sqlite3.connect("runs/mlflow.db")) as store, store:
        for table, columns in MLFLOW_PATHS.items():
            for column in columns:
                moving = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                store.execute(moving, (MADE_IN, str(tmp_path)))
    return json.loads(Path("expected.json").read_text())


def test_every_model_gives_the_vectors_that_it_gave_then(expected):
    assert len(expected["vectors"]) == 6
    for name, vectors in expected["vectors"].items():
        found = wordvec.load(name).encode(expected["texts"])
        np.testing.assert_allclose(found, vectors, atol=1e-5, err_msg=name)


def test_collections_hold_their_rows_and_rank_them_as_then(expected, cli):
    for name in ("runs/vectors", "hashed"):
        assert wordvec.read_vectors(name).to_table().to_pylist() == expected["rows"][name]
    hits = cli("search", "runs/vectors", "a ship", "--hybrid", "--json").json["results"]
    best_rows = {}  # that release listed every row of a document
    for hit in expected["hits"]:
        best_rows.setdefault(hit["id"], hit | {"score": pytest.approx(hit["score"], 1e-4)})
    assert hits[: len(best_rows)] == list(best_rows.values())


def test_mlflow_loads_a_registered_model_beside_this_release(expected, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('runs/mlflow.db').absolute()}")
    monkeypatch.syspath_prepend("")  # MLflow adds the model's code to the path; this undoes it
    champion = wordvec.load("models:/nightly-cbow@champion")
    (saved,) = Path("runs/mlartifacts").glob("*/artifacts/model-*")
    served = mlflow.pyfunc.load_model(str(saved))
    for found in (champion.encode(expected["texts"]), served.predict(expected["texts"])):
        np.testing.assert_allclose(found, expected["vectors"]["runs/vectors"], atol=1e-5)


def test_the_nights_go_on_and_repeat_no_work(expected, cli):
    same = cli("run", "nightly.yaml", "--json").stages
    assert "train cbow" not in same
    assert (same["embed"]["embedded"], same["embed"]["generation"]) == (0, 2)

    write_jsonl(Path("in/third.jsonl"), documents(46)[44:])
    changes = wordvec.read_changes("runs/vectors", expected["first_cursor"])
    assert (changes.reload, changes.upserts.count_rows()) == (False, 8)
    night = cli("run", "nightly.yaml", "nightly.keep_versions=1", "--json").stages
    assert (night["select"]["new"], night["embed"]["added"]) == (6, 2)
    assert night["embed"]["model"] == "models:/nightly-cbow/2"

    assert cli("rollback", "nightly.yaml", "--json").json["model"] == "models:/nightly-cbow/1"
    rows = wordvec.read_vectors("runs/vectors").to_table().to_pylist()
    assert all(row in rows for row in expected["rows"]["runs/vectors"])
    assert len({row["id"] for row in rows}) == 46


def test_a_corpus_keeps_its_tokens_and_an_old_model_can_be_tuned_anew(expected, cli):
    prepared = cli("prepare", "in", "--out", "runs/corpus", "--json").json
    assert Corpus.open("runs/corpus").manifest.tokenizer.version == 1
    assert prepared["documents"] == 44
    cli("prepare", "in", "--out", "fresh")
    assert cli("tune", "runs/vectors", "fresh", "--out", "again", "--dim", 32).code == 0
    assert wordvec.load("again").tokenize("C++") == ["C++"]
    assert wordvec.load("runs/vectors").tokenize("C++") == ["C", "+", "+"]


def test_a_collection_with_hashed_ids_keeps_them(expected, cli):
    rows = [{"_id": row["id"], "text": row["text"]} for row in documents(12)]
    for count in (11, 12):
        write_jsonl(Path("beir.jsonl"), rows[:count])
        summary = cli("embed", "hashed", "beir.jsonl", "--out", "hashed", "--json").json
        assert (summary["embedded"], summary["deletes"]) == (1, 0)
    ids = wordvec.read_vectors("hashed").to_table()["id"].to_pylist()
    assert {len(id_) for id_ in ids} == {32}


def test_its_summary_counts_the_hashes_that_were_never_counted(expected, cli):
    summary = cli("embed", "hashed", "beir.jsonl", "--out", "hashed", "--json").json
    assert (summary["hashed_ids"], summary["embedded"], summary["generation"]) == (10, 0, 1)
