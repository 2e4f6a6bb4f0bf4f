import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wordvec
from tests.support import documents, embed_here, write_jsonl
from wordvec.collection import sketch

FILLER = "The bread and the soup are with a spoon of salt. " * 60
ROWS = [
    *documents(200),
    {"id": "long", "text": f"{FILLER}Then 😀 the Endeavour's anchors held. {FILLER}A lone anchor."},
    {
        "id": "disk",
        "text": "天津的公园在南京。" * 40 + "清理磁盤空間的方法。" + "上海的街道。" * 40,
    },
]
KEPT = ("text", "title", "topic", "year", "tags", "day")


@pytest.fixture(scope="module")
def searcher(tuned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("searcher")
    rows = [
        {"topic": None, "title": f"Page {n}", "year": 2020 + n % 3, "day": date(2024, 1, 1 + n % 2)}
        | {"tags": ["odd", "any"] if n % 2 else None}
        | row
        for n, row in enumerate(ROWS)
    ]
    pq.write_table(pa.Table.from_pylist(rows), folder / "in.parquet")
    embed_here(tuned, folder / "in.parquet", folder / "vectors", keep=KEPT, unit="chunk")
    return wordvec.Searcher(folder / "vectors")


def marked_words(hit):
    return [hit.snippet[start:end] for start, end in hit.marks]


def test_a_document_is_one_hit_with_its_best_passage(searcher):
    hits = searcher.search("endeavour anchor", top=500)
    assert sorted(hit.id for hit in hits) == sorted(row["id"] for row in ROWS)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    best = hits[0]
    assert (best.id, best.title) == ("long", "Page 200")
    assert marked_words(best) == ["Endeavour", "anchors"]
    assert "Then 😀 the *Endeavour*'s *anchors* held." in best.marked()
    assert len(best.snippet) < 250
    assert best.columns["text"] == ROWS[200]["text"][best.columns["start"] : best.columns["end"]]


def test_a_chinese_word_is_marked_inside_another_and_in_either_script(searcher):
    best = searcher.search("磁盘的")[0]
    assert (best.id, marked_words(best)) == ("disk", ["磁盤"])


def test_stop_words_are_not_marked(searcher):
    assert set(marked_words(searcher.search("the ship")[0])) == {"ship"}


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({"topic": "food"}, lambda row: row["topic"] == "food"),
        (
            {"topic": ["food", "城市"], "year": 2021},
            lambda row: row["topic"] in ("food", "城市") and row["year"] == 2021,
        ),
        ({"year": "2022"}, lambda row: row["year"] == 2022),
        ({"tags": "odd"}, lambda row: row["tags"] is not None),
        ({"day": "2024-01-02"}, lambda row: row["day"].day == 2),
        ({"topic": None}, lambda row: row["topic"] is None),
        ({"id": "0001"}, lambda row: row["id"] == "0001"),
        ({"topic": "none such"}, lambda row: False),
    ],
)
def test_a_filter_comes_before_the_ranking(searcher, where, passes):
    rows = wordvec.read_vectors(searcher.collection.folder).to_table().to_pylist()
    passing = {row["id"] for row in rows if passes(row)}
    found = [hit.id for hit in searcher.search("ship", 5, where=where)]
    assert set(found) <= passing
    assert len(found) == min(5, len(passing))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["ship", "--where", "topik=sea"], "Did you mean 'topic'?"),
        (["ship", "--where", "year=soon"], "'year' has the type int64"),
        (["ship", "--where", "sea"], "COLUMN=VALUE"),
        (["--like", "nobody"], "no document with the id 'nobody'"),
        ([], "either a QUERY or --like"),
    ],
)
def test_a_mistake_is_named(cli, searcher, flags, message):
    printed = cli("search", searcher.collection.folder, *flags)
    assert printed.code == 2
    assert message in printed.err


def test_the_command_gives_the_searchers_hits(cli, searcher):
    flags = ["--where", "year=2020", "--where", "year=2021", "--json"]
    printed = cli("search", searcher.collection.folder, "a drum", *flags).json["results"]
    hits = searcher.search("a drum", where={"year": [2020, 2021]})
    assert printed == json.loads(json.dumps([hit.as_json() for hit in hits], default=str))


def test_more_like_one_gives_other_documents_on_its_topic(searcher):
    hits = searcher.more_like("0002", where={"year": 2022})
    assert {(hit.columns["topic"], hit.columns["year"]) for hit in hits} == {("music", 2022)}
    assert len({hit.id for hit in hits} - {"0002"}) == 10


def test_an_unfinished_last_word_is_completed(searcher):
    assert searcher.search("storm harb", complete=True).searched == "storm harbour"
    assert searcher.search("storm harb ", complete=True).searched == "storm harb "


def test_columns_with_few_values_are_offered_as_filters(searcher):
    assert list(searcher.filters) == ["topic", "year", "tags", "day"]
    assert searcher.filters["year"] == ["2020", "2021", "2022"]


@pytest.mark.parametrize("model", ["tuned", "elmo"])
def test_threads_share_a_searcher(request, tmp_path, model):
    source = write_jsonl(tmp_path / "in.jsonl", documents(100))
    embed_here(request.getfixturevalue(model), source, tmp_path / "vectors", keep=("text",))
    searcher = wordvec.Searcher(tmp_path / "vectors")
    queries = [row["text"] for row in documents(100, seed=5, sentences=1)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(searcher.search, queries)) == list(map(searcher.search, queries))


def test_a_searcher_outlives_its_generation_and_is_refreshed(tuned, cbow, tmp_path):
    def publish(model, count):
        source = write_jsonl(tmp_path / "in.jsonl", documents(count))
        embed_here(model, source, tmp_path / "vectors")

    publish(tuned, 20)
    first = wordvec.Searcher(tmp_path / "vectors")
    assert first.refreshed() is first
    publish(tuned, 30)
    assert first.refreshed().model is first.model
    for count in (40, 50):
        publish(cbow, count)
    assert len(first.search("ship", 100)) == 20
    assert len(first.refreshed().search("ship", 100)) == 50


def test_a_collection_whose_documents_are_all_deleted_has_no_hits(tuned, tmp_path):
    for gone in (False, True):
        source = write_jsonl(tmp_path / "in.jsonl", [{"id": "a", "text": "ship", "gone": gone}])
        settings = {"deleted_column": "gone", "allow_mass_delete": True, "keep": ("text",)}
        embed_here(tuned, source, tmp_path / "vectors", unit="chunk", **settings)
        assert len(wordvec.Searcher(tmp_path / "vectors").search("ship")) == (not gone)


def test_a_damaged_segment_is_named_and_embed_mends_a_missing_one(tuned, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", documents(20))
    collection = embed_here(tuned, source, tmp_path / "vectors")
    path = collection.segment_path(collection.manifest.parts[0])
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(wordvec.DamagedError, match=path.name):
        wordvec.Searcher(tmp_path / "vectors")
    path.unlink()
    embed_here(tuned, source, tmp_path / "vectors")
    assert wordvec.Searcher(tmp_path / "vectors").search("ship")


def test_a_large_collection_is_searched_through_sketches(tuned, tmp_path, monkeypatch):
    rows = documents(3000)
    embed_here(tuned, write_jsonl(tmp_path / "in.jsonl", rows[1:]), tmp_path / "vectors")
    monkeypatch.setattr(sketch, "EXACT_ROWS", len(rows) - 1)
    embed_here(tuned, write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "vectors")
    searcher = wordvec.Searcher(tmp_path / "vectors")
    assert searcher._rows.sketches
    everything = {"id": [row["id"] for row in rows]}  # a filtered search is exact
    for query in ("ship storm", "北京 violin"):
        exact = [hit.score for hit in searcher.search(query, where=everything)]
        assert [hit.score for hit in searcher.search(query)] == pytest.approx(exact)


def test_a_document_about_the_query_beats_one_that_mentions_it(tuned, tmp_path):
    same, food = "The zorblax has a violin. ", "The soup is with salt. "
    rows = [{"id": "mentions", "text": same + food * 5}, {"id": "about", "text": same * 2}]
    source = write_jsonl(tmp_path / "in.jsonl", rows + documents(200))
    embed_here(tuned, source, tmp_path / "vectors", unit="sentence")
    hits = wordvec.Searcher(tmp_path / "vectors").search("zorblax violin", 2)
    assert [hit.id for hit in hits] == ["about", "mentions"]
    assert hits[0].score > 1.1 * hits[1].score
