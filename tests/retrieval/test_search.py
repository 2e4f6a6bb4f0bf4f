import subprocess
import sys

import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents, embed_here, train_here, write_jsonl
from wordvec.cbow.settings import CbowSettings
from wordvec.evaluation.retrieval import bm25_scorer, words_of
from wordvec.retrieval.alignment import align
from wordvec.retrieval.search import bm25_scores
from wordvec.retrieval.settings import TuneSettings
from wordvec.text.tokenizer import Tokenizer

ROWS = [*documents(200), {"id": "rare", "topic": "sea", "text": "The ship Endeavour \x1b[31m."}]


@pytest.fixture(scope="module")
def collection(cbow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvec.retrieval.parts._GROUP_BYTES", 2000)
        source = write_jsonl(folder / "in.jsonl", ROWS)
        return embed_here(cbow, source, folder / "vectors", keep=("text", "topic"))


def test_search_is_exact_and_shows_the_text(cli, collection):
    hits = cli("search", collection.folder, "北京的地铁", "--top", 5, "--json").json["results"]
    model = wordvec.load(collection.folder)
    scores = model.encode(row["text"] for row in ROWS) @ model.encode(["北京的地铁"])[0]
    assert [hit["score"] for hit in hits] == pytest.approx(sorted(scores)[:-6:-1], abs=1e-5)
    assert {hit["topic"] for hit in hits} == {"城市"}
    assert hits[0]["text"] in cli("search", collection.folder, "北京的地铁").out


def test_the_hybrid_finds_a_word_that_the_model_lacks(cli, collection):
    assert "no word that the model knows" in cli("search", collection.folder, "endeavour").err
    first = cli("search", collection.folder, "endeavour", "--hybrid").out.splitlines()[0]
    assert "rare" in first
    assert "\x1b" not in first


def test_streamed_bm25_is_the_librarys(collection):
    query = ["ship", "salt", "ship", "unknown"]
    expected = bm25_scorer(words_of([row["text"] for row in ROWS], Tokenizer()), [query])
    np.testing.assert_allclose(bm25_scores(collection, query), expected(slice(1))[0], rtol=1e-4)


def test_a_query_service_needs_neither_ray_nor_mlflow_nor_torch(collection):
    script = (
        "import sys, wordvec; assert wordvec.load(sys.argv[1]).encode(['ship']).any(); "
        "print(*{'ray', 'mlflow', 'torch', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, collection.folder]).split() == []


@pytest.mark.parametrize("kind", ["cbow", "elmo"])
def test_tuning_brings_a_word_closer_to_its_topics_documents(corpus, elmo, tmp_path, kind):
    untrained = CbowSettings(dim=16, epochs=1, learning_rate=1e-6)
    model = elmo if kind == "elmo" else train_here(corpus, tmp_path / "plain", untrained)
    before = {path: path.read_bytes() for path in model.folder.iterdir()}
    tuned = train_here(corpus, tmp_path / "tuned", TuneSettings(epochs=8), model)

    def margin(folder):
        embedder = wordvec.load(folder)
        queries = embedder.encode(words[0] for words in TOPICS.values())
        scores = queries @ embedder.encode(row["text"] for row in ROWS).T
        same = np.array([[row["topic"] == topic for row in ROWS] for topic in TOPICS])
        return scores[same].mean() - scores[~same].mean()

    assert margin(tuned.folder) > margin(model.folder) + 0.1
    assert before == {path: path.read_bytes() for path in model.folder.iterdir()}


def test_aligning_turns_a_model_towards_another_and_keeps_its_cosines(corpus, cbow, tmp_path):
    train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=20, seed=1))
    old, new, texts = wordvec.load(cbow.folder), wordvec.load(tmp_path), ["ship", "soup", "a drum"]
    before = new.encode(texts)
    assert align(new, old, corpus)["drift"] < 0.05
    after = new.encode(texts)
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-5)
    assert (after * old.encode(texts)).sum(1).min() > 0.9
