"""A manifest may come from anybody, and can name no file outside its folder."""

import json
import shutil

import pytest

import wordvec
from tests.support import documents, embed_here, write_jsonl
from wordvec.corpus.corpus import Corpus
from wordvec.errors import DamagedError
from wordvec.storage.output import writing
from wordvec.workflow.ledger import LedgerManifest

OUTSIDE = ["../../x", "/tmp/x", "shards/../../words-0123456789abcdef.parquet", "..\\x", "s3://b/x"]


def alter(folder, keys, name):
    place = values = json.loads((folder / "manifest.json").read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = name
    (folder / "manifest.json").write_text(json.dumps(values))


@pytest.mark.parametrize("name", OUTSIDE)
@pytest.mark.parametrize("keys", [("files", "vectors"), ("files", "other"), ("id",)])
def test_such_a_model_is_refused_in_one_line(cli, cbow, source, tmp_path, keys, name):
    alter(shutil.copytree(cbow.folder, tmp_path / "model"), keys, name)
    code, _, err = cli("embed", tmp_path / "model", source, "--out", tmp_path / "out")
    assert (code, err.count("\n")) == (2, 1)
    assert f"it names {name!r}, which is no file of its own folder" in err
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    "keys",
    [
        *((key,) for key in ("model", "vectors", "terms", "index", "changes", "rejected")),
        ("parts", 0, "name"),
        ("space", "model_id"),
        ("history", 0, "changes"),
        ("retained", 0),
        ("fallback", "vectors"),
    ],
)
def test_so_is_such_a_collection(cbow, elmo, tmp_path, keys):
    for model in (elmo, cbow):
        embed_here(model, write_jsonl(tmp_path / "in.jsonl", documents(2)), tmp_path / "out")
    alter(tmp_path / "out", keys, "../../x")
    with pytest.raises(DamagedError, match="no file of its own folder"):
        wordvec.read_vectors(tmp_path / "out")


@pytest.mark.parametrize("keys", [("shards", 0, "key"), ("rejected",), ("tasks", 0)])
def test_so_is_such_a_corpus(corpus, tmp_path, keys):
    alter(shutil.copytree(corpus.folder, tmp_path / "corpus"), keys, "/../../x")
    with pytest.raises(DamagedError, match="no file of its own folder"):
        Corpus.open(tmp_path / "corpus")


def test_so_is_such_a_ledger(tmp_path):
    name = "accepted-0123456789abcdef.parquet"
    with writing(tmp_path, LedgerManifest) as output:
        output.commit(LedgerManifest(inputs="", accepted=name, kept_out=name))
    alter(tmp_path, ["kept_out"], "../../x")
    with pytest.raises(DamagedError, match="no file of its own folder"):
        LedgerManifest.read(tmp_path)


def test_a_commit_deletes_nothing_behind_a_link(cbow, tmp_path):
    other = shutil.copytree(cbow.folder, tmp_path / "other")
    source = write_jsonl(tmp_path / "in.jsonl", documents(2))
    embed_here(cbow, source, tmp_path / "out")
    (tmp_path / "out" / "model-0123456789abcdef").symlink_to(other)
    embed_here(cbow, write_jsonl(source, documents(3)), tmp_path / "out")
    assert wordvec.load(other).dim == 16
