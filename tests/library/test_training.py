import gc
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import wordvec
from tests.support import ROOT, TOPICS, documents, knows_the_topics, write_jsonl

ROWS = documents(400)
TEXTS = [row["text"] for row in ROWS]
LISTS = [text.replace(".", " .").split() for text in TEXTS if text.isascii()]
SMALL = {"dim": 16, "epochs": 5, "threads": 1, "device": "cpu"}


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    """Other tests may have started a Ray in this process."""
    monkeypatch.setattr("wordvec.jobs.runtime.has_joined", lambda: False)


def reusing_one_list(lists):
    tokens = []
    for some in lists:
        tokens[:] = some
        yield tokens


@pytest.mark.parametrize(
    ("plain", "make"),
    [
        (TEXTS, iter),
        (TEXTS, lambda texts: pd.Series([None, *texts, np.nan])),
        (TEXTS, lambda texts: pd.Series([*texts, None], dtype="string")),
        (TEXTS, lambda texts: pa.chunked_array([texts[:9], [None], texts[9:]])),
        (TEXTS, lambda texts: pd.DataFrame({"text": texts})),
        (TEXTS, lambda texts: pa.table({"text": texts})),
        (TEXTS, np.array),
        (LISTS, reusing_one_list),
        (LISTS, lambda lists: map(np.array, lists)),
        (LISTS, pa.array),
        (LISTS, pd.Series),
    ],
)
def test_every_form_of_the_same_data_gives_the_same_model(plain, make):
    expected, found = (wordvec.train_cbow(data, **SMALL) for data in (plain, make(plain)))
    assert found.words == expected.words
    np.testing.assert_array_equal(found.vectors, expected.vectors)


def test_texts_paths_and_the_commands_give_the_same_model(cli, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", ROWS)
    assert cli("prepare", source, "--out", tmp_path / "corpus").code == 0
    flags = [word for name, value in SMALL.items() for word in (f"--{name}", value)]
    assert cli("train", "cbow", tmp_path / "corpus", "--out", tmp_path / "model", *flags).code == 0
    expected = wordvec.load(tmp_path / "model").vectors
    for data in (TEXTS, source, str(source), [str(source)], tmp_path / "corpus"):
        np.testing.assert_array_equal(wordvec.train_cbow(data, **SMALL).vectors, expected)


def test_tokens_in_lists_are_kept_exactly_as_with_the_flag(cli, tmp_path):
    odd = ["New_York", "new_york", "++x", "++", "SKU-1/a", "Ａ", "A", "a", ","]
    lists = [odd, odd[::-1]] * 20
    (tmp_path / "in.txt").write_text("".join(" ".join(tokens) + "\n" for tokens in lists))
    flags = ["--tokenizer", "whitespace", "--exact-tokens"]
    assert cli("prepare", tmp_path / "in.txt", "--out", tmp_path / "corpus", *flags).code == 0
    for data in (lists, tmp_path / "corpus"):
        model = wordvec.train_cbow(data, **SMALL)
        assert sorted(model) == sorted(odd)
        assert "NEW_YORK" not in model
        assert len({tuple(vector) for vector in model.encode(odd) if vector.any()}) == len(odd)
    assert "two words" in wordvec.train_cbow([["two words", "b"]] * 9, **SMALL)


def test_a_model_is_saved_continued_and_tidied_away(tmp_path):
    model = wordvec.train_cbow(LISTS, **SMALL)
    folder = model.model.folder
    child = wordvec.train_cbow([["Yacht", "ship"]] * 9, init_from=model)
    assert set(child) == {*model, "Yacht"}
    model.save(tmp_path / "saved")
    np.testing.assert_array_equal(wordvec.load(tmp_path / "saved").vectors, model.vectors)
    assert model.predict(["ship"])
    gc.collect()
    assert not folder.exists()


def test_tuning_and_embedding_from_memory_lead_to_a_search(tmp_path):
    torch.manual_seed(1)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    model = wordvec.train_cbow(TEXTS, dim=16, epochs=50, workers=2)
    assert knows_the_topics(model.model)
    tuned = wordvec.tune(model, TEXTS, dim=32, epochs=2, threads=1, pairs=[("music", "a violin")])
    assert tuned.model.manifest.metrics["pairs"] == 1
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()

    tables = {"0001": pd.DataFrame(ROWS), "1": TEXTS, "b": {"a": TEXTS[0], "b": TEXTS[1]}}
    for id_, data in tables.items():
        summary = wordvec.embed(tuned, data, tmp_path / id_, keep="text")
        assert summary["documents"] == len(data)
        assert wordvec.Searcher(tmp_path / id_).search(TEXTS[1])[0].id == id_
    assert wordvec.embed(tuned, TEXTS, tmp_path / "1", keep="text")["embedded"] == 0


def test_elmo_trains_on_lists_and_embeds_with_a_changed_mix(tmp_path):
    model = wordvec.train_elmo(LISTS[:100], epochs=1).with_layer(1)
    wordvec.embed(model, ["The ship ."], tmp_path / "vectors")
    stored = wordvec.read_vectors(tmp_path / "vectors").to_table()["embedding"].to_pylist()
    np.testing.assert_allclose(stored, model.encode_documents(["The ship ."]), atol=1e-5)


@pytest.mark.parametrize(
    ("data", "settings", "error", "message"),
    [
        ("a ship in the harbour", {}, TypeError, "give texts in a list"),
        ("missing.txt", {}, wordvec.UserError, "no such file"),
        (["a/b.txt", "a/*.jsonl.gz"], {}, wordvec.UserError, "no such file"),
        (TOPICS["sea"], {}, wordvec.UserError, "a list of lists of tokens"),
        (iter([]), {}, wordvec.UserError, "used up"),
        ([["a", "b"], "c d"], {}, TypeError, "all be texts"),
        (["c d", ["a", "b"]], {}, TypeError, "first document is a text"),
        ([[1, 2]], {}, TypeError, "convert them with str"),
        ([["a", None]], {}, TypeError, "tokens must be strings"),
        (pd.DataFrame({"body": ["a b"]}), {}, wordvec.UserError, "no column 'text'"),
        (LISTS, {"vector_size": 9}, wordvec.UserError, "Use dim"),
        (LISTS, {"windw": 9}, wordvec.UserError, "Did you mean 'window'"),
        (LISTS, {"encoding": "gbk"}, wordvec.UserError, "is for files"),
        (7, {}, TypeError, "documents or paths"),
    ],
)
def test_a_mistake_is_named(data, settings, error, message):
    with pytest.raises(error, match=message):
        wordvec.train_cbow(data, **settings)


@pytest.mark.parametrize("settings", [{}, {"architecture": "skipgram"}, {"window": 20}], ids=str)
def test_a_few_skewed_words_train_at_the_default_rate(settings):
    chances = [0.7, 0.2, 0.06, 0.02, 0.015, 0.005]
    tokens = np.random.default_rng(0).choice(list("abcdef"), 100_000, p=chances).tolist()
    model = wordvec.train_cbow([tokens], sample=0, **SMALL | settings)
    assert np.abs(model.vectors).max() < 10
    assert model.predict(["a", "b"])[0] == ("a", pytest.approx(0.7, abs=0.1))


def test_the_first_call_says_that_it_compiles_and_imports_no_ray(tmp_path):
    script = (
        "import sys, wordvec; wordvec.train_cbow([['a', 'b']] * 9, dim=16); "
        "assert not {'ray', 'torch', 'mlflow'} & {*sys.modules}"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "cwd": ROOT, "text": True}
    command = [sys.executable, "-c", script]
    printed = [subprocess.check_output(command, stderr=subprocess.STDOUT, **options) for _ in "12"]
    assert [text.count("compiling") for text in printed] == [1, 0]


def test_progress_can_be_switched_off(capsys):
    wordvec.train_cbow(LISTS, progress=False, **SMALL)
    assert capsys.readouterr() == ("", "")
