import re

import numpy as np
import pytest

import wordvec
from tests.support import documents, embed_here, write_jsonl
from wordvec.collection import inverted
from wordvec.evaluation.retrieval import RetrievalSet, baseline_terms, bm25_scorer, search_scorers
from wordvec.search import bm25
from wordvec.search.ranking import Ranker
from wordvec.search.rows import Rows
from wordvec.text.tokenizer import Tokenizer

SPECIAL = {
    "rare": "The ship Endeavour \x1b[31m.",
    "code": "The ship has the part XK-4711 on its deck.",
    "unknown": "Zorblax quintessa",
    "c": "A drum in C today.",
    "cpp": "A drum in C++ today.",
    "sharp": "A drum in C# today.",
    "whole": "Salt with os.path.join here.",
    "parts": "Salt with os, join, path.",
    "disk": "北京的磁盘空间",
    "traditional": "臺灣學習",
    "phrase": "It has onion soup, then violin tempo.",
    "apart": "It has soup violin, then onion tempo.",
}
ROWS = [*documents(300), *({"id": i, "topic": "sea", "text": t} for i, t in SPECIAL.items())]


@pytest.fixture(scope="module")
def collection(tuned, tmp_path_factory):
    """The model has never seen the special rows."""
    folder = tmp_path_factory.mktemp("search")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvec.collection.parts._GROUP_BYTES", 20_000)
        source = write_jsonl(folder / "in.jsonl", ROWS)
        return embed_here(tuned, source, folder / "vectors", keep=("text", "topic"))


@pytest.fixture(params=["--hybrid", "--no-hybrid"])
def found(cli, collection, request):
    def ids(query):
        hits = cli("search", collection.folder, query, request.param, "--json").json["results"]
        return [hit["id"] for hit in hits]

    return ids


def test_search_by_vectors_is_exact_and_shows_the_text(cli, collection):
    command = ("search", collection.folder, "北京的地铁", "--no-hybrid")
    hits = cli(*command, "--top", 5, "--json").json["results"]
    model = wordvec.load(collection.folder)
    scores = model.encode_documents(row["text"] for row in ROWS) @ model.encode(["北京的地铁"])[0]
    assert [hit["score"] for hit in hits] == pytest.approx(sorted(scores)[:-6:-1], abs=1e-5)
    assert {hit["topic"] for hit in hits} == {"城市"}
    assert hits[0]["text"].replace(" ", "") in re.sub(r"[\s*]", "", cli(*command).out)


def test_the_hybrid_is_the_default(cli, collection):
    outputs = [
        cli("search", collection.folder, "ship", *f).out
        for f in ([], ["--hybrid"], ["--no-hybrid"])
    ]
    assert outputs[0] == outputs[1] != outputs[2]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("endeavours", "rare"),
        ("XK-4711", "code"),
        ("ship xk4711", "code"),
        ("zorblax", "unknown"),
        ("C", "c"),
        ("c++", "cpp"),
        ("C#", "sharp"),
        ("磁盘", "disk"),
        ("台湾", "traditional"),
        ("endaevour", "rare"),
        ("quintesa", "unknown"),
    ],
)
def test_what_people_type_finds_its_row(found, query, first):
    assert found(query)[0] == first


def test_a_name_matches_as_a_whole_first_and_by_its_parts_second(found):
    assert found("os.path.join") == ["whole", "parts"]


def test_neighbours_in_the_query_count_more_as_neighbours(cli, collection):
    hits = cli("search", collection.folder, "it has onion soup", "--top", 400, "--json").json[
        "results"
    ]
    ids = [hit["id"] for hit in hits]
    assert ids.index("phrase") < ids.index("apart")


@pytest.mark.parametrize("query", ["xyzzy plugh", "?!", ""])
def test_a_query_with_nothing_in_common_has_no_hits(found, query):
    assert found(query) == []


def test_a_mended_typo_is_shown_and_a_word_that_a_row_holds_is_not_mended(cli, collection):
    printed = cli("search", collection.folder, "a harbuor, zorblax", "--json")
    assert printed.json["searched"] == "a harbour, zorblax"
    assert "showing results for: a harbour" in printed.err


def test_an_index_finds_a_new_word_by_the_vectors_alone(collection):
    rows = wordvec.read_vectors(collection.folder).to_table().to_pylist()
    scores = (
        np.array([row["embedding"] for row in rows])
        @ wordvec.load(collection.folder).encode(["XK-4711"])[0]
    )
    assert rows[scores.argmax()]["id"] == "code"


def test_evaluation_ranks_as_search_does(collection):
    model, queries = wordvec.load(collection.folder), ["a ship and a drum", "北京 violn"]
    data = RetrievalSet([row["text"] for row in ROWS], queries, [])
    for query, scores in zip(queries, search_scorers(data, model)["hybrid"](slice(2)), strict=True):
        hits = wordvec.Searcher(collection.folder).search(query, 100)
        np.testing.assert_allclose([hit.score for hit in hits], -np.sort(-scores)[:100], atol=1e-3)


def test_without_its_additions_bm25_is_the_librarys(tuned, monkeypatch):
    monkeypatch.setitem(inverted.LEAD, "stems", 0)
    monkeypatch.setitem(bm25._PHRASE_WEIGHTS, "stems", 0)
    monkeypatch.setattr("wordvec.models.embedder.STOP_WEIGHT", 1)
    texts, typed = [row["text"] for row in ROWS], "the ships, salt, ship, xyzzy 北京"
    model = wordvec.load(tuned.folder)
    model.batch_characters = 5000  # several segments
    ranker = Ranker(Rows.of_texts(texts, model), model)
    query = ranker.reader.read(typed)
    theirs = bm25_scorer(*(baseline_terms(some, Tokenizer()) for some in (texts, [typed])))
    ours = ranker._bm25.scores(query.terms, query.weights)
    np.testing.assert_allclose(ours, theirs(slice(1))[0], rtol=1e-4)
