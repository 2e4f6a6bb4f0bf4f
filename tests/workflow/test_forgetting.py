"""Deleted means deleted, and MLflow does not grow for ever."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

import wordvec
from tests.servers import free_ports, mlflow_server
from tests.support import documents, write_jsonl
from tests.workflow.nights import NIGHTLY, add, mlflow_client, published
from wordvec.jobs.runtime import without_ray

SECRET = "zanzibar"
QUICK = "evaluate=off"


@pytest.fixture
def grow(night):
    """A night with a few more documents, too few to measure, so that each one promotes."""
    count = iter(range(100))

    def run(*more, **options):
        add(f"night{(number := next(count))}x", documents(12, number, sentences=1))
        return night(QUICK, *more, **options)

    return run


def versions():
    found = mlflow_client().search_model_versions("name = 'nightly-cbow'")
    return sorted(int(version.version) for version in found)


def files_with(word, folder):
    def holds(path):
        if path.suffix == ".parquet":
            return word in str(pq.read_table(path).to_pylist())
        return word.encode() in path.read_bytes()

    return [path for path in Path(folder).rglob("*") if path.is_file() and holds(path)]


def test_marked_rows_are_not_learned_and_their_words_leave_with_the_next_champion(night):
    rows = [row | {"v": 1, "gone": False} for row in documents(30, sentences=1)]
    for number, word in enumerate([SECRET, "timbuktu", "samarkand"]):
        rows[number]["text"] += f" A {word} ship. The {word} soup."
    rows[2]["gone"] = True
    write_jsonl(Path("in/first.jsonl"), rows)
    marks = [QUICK, "embed.version_column=v", "embed.deleted_column=gone"]
    night(*marks)
    assert {SECRET, "timbuktu", "samarkand"} & {*wordvec.load("runs/vectors").words} == {
        SECRET,
        "timbuktu",
    }

    later = [rows[0] | {"v": 2, "gone": True}, rows[1] | {"v": 2, "text": "A new ship."}]
    write_jsonl(Path("in/second.jsonl"), later)
    second = night(*marks)
    assert second.stages["prepare"]["documents"] == second.stages["embed"]["documents"] == 28
    assert second.json["outcome"] == "promoted"
    model = wordvec.load("runs/vectors").model
    assert not files_with(SECRET, model.folder) + files_with("timbuktu", model.folder)


def test_a_rollback_keeps_the_collection_current(grow, cli):
    grow("embed.keep=topic")
    add("night0x", documents(12, sentences=1)[:11])
    grow("embed.keep=topic")
    cursor = wordvec.read_changes("runs/vectors").cursor
    ids = sorted(wordvec.read_vectors("runs/vectors").to_table()["id"].to_pylist())
    with without_ray():
        assert cli("rollback", NIGHTLY, "workdir=runs").code == 0
        assert "no previous model" in cli("rollback", NIGHTLY, "workdir=runs").err
        cli("embed", "models:/nightly-cbow/1", "in", "--out", "fresh", "--keep", "topic")
    assert published() == "models:/nightly-cbow/1"
    assert wordvec.read_changes("runs/vectors", cursor).reload
    rows, fresh = (
        wordvec.read_vectors(f).to_table().sort_by("id") for f in ("runs/vectors", "fresh")
    )
    assert rows["id"].to_pylist() == ids
    assert rows.equals(fresh)


def test_pruning_spares_what_is_named_and_what_others_made(grow, cli):
    keep = ["nightly.keep_versions=1", "nightly.keep_reports=2"]
    grow("nightly=off")
    for _ in range(3):
        grow()
    mlflow_client().set_registered_model_alias("nightly-cbow", "audited", 2)
    with without_ray():
        assert cli("embed", "models:/nightly-cbow/3", "in", "--out", "other").code == 0
    grow(*keep)
    assert grow(*keep).stages["prune"]["versions"] == ["models:/nightly-cbow/4"]
    assert versions() == [1, 2, 3, 5, 6]
    assert len(list(Path("runs/mlartifacts").glob("*/artifacts/model-*"))) == 5
    assert len(list(Path("runs/mlartifacts").glob("*/artifacts/report.html"))) == 1 + 2

    Path("other/manifest.json").unlink()
    grow(*keep, "nightly.prune_earlier=true")
    assert versions() == [2, 6, 7]
    assert "ship" in wordvec.load("models:/nightly-cbow@audited")


@pytest.mark.parametrize("gate", [[], ["nightly=off"]], ids=["nightly", "plain"])
def test_a_purge_leaves_no_deleted_word_anywhere(grow, night, gate):
    settings = ["embed.keep=text", f"search.queries={SECRET}", *gate]
    add("secret", [{"text": f"The {SECRET} ship and the {SECRET} soup."}])
    grow(*settings)
    grow(*settings)
    assert any(path.name == "report.html" for path in files_with(SECRET, "runs/mlartifacts"))
    Path("in/secret.jsonl").unlink()
    Path("runs/vectors/notes.txt").write_text("mine")

    purged = night(QUICK, "embed.keep=text", *gate, command="purge")
    assert purged.stages["purge"]["reports"] == 2
    assert files_with(SECRET, "runs") == []
    assert (versions(), published()) == ([3], "models:/nightly-cbow/3")
    assert wordvec.read_vectors("runs/vectors").count_rows() == 24
    assert Path("runs/vectors/notes.txt").read_text() == "mine"


def test_a_purge_on_a_server_says_what_it_had_to_leave(grow, night, workdir, monkeypatch, tmp_path):
    (port,) = free_ports(1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with mlflow_server(workdir, port):
        grow()
        grow()
        wordvec.load("models:/nightly-cbow/2")
        mlflow_client().set_registered_model_alias("nightly-cbow", "audited", 1)
        purged = night(QUICK, command="purge")
        assert (purged.code, versions()) == (3, [1, 3])
        assert "models:/nightly-cbow/1 may hold deleted words" in purged.err
    assert len(list(tmp_path.rglob("MLmodel"))) == 2
    assert not list(tmp_path.glob("cache/wordvec/models/*"))
