import numpy as np
import pytest

import wordvec
from tests.support import documents, embed_here, write_jsonl
from wordvec.evaluation.retrieval import bm25_scorer, words_of
from wordvec.search.bm25 import bm25_scores
from wordvec.text.tokenizer import Tokenizer

ROWS = [*documents(200), {"id": "rare", "topic": "sea", "text": "The ship Endeavour \x1b[31m."}]


@pytest.fixture(scope="module")
def collection(cbow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvec.collection.parts._GROUP_BYTES", 2000)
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
