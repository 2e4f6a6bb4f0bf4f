import bz2
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reading.support import batches, rejects, rows, texts
from tests.support import write_jsonl
from wordvec import UserError
from wordvec.reading.documents import check_sources
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings

NESTED = [
    {"_id": {"$oid": "a1"}, "_source": {"body": "Ships", "meta": {"lang": "en"}}},
    {"_id": {"$oid": "a2"}, "_source": None},
    {"_id": {"$oid": "a3"}, "_source": {"body": "磁盘", "meta": None}},
]
ELEMENTS = """<doc id="12" url="https://w.example/?curid=12" title="The "A" &amp; B">
The "A" &amp; B

First &lt;line&gt;.
Second.

</doc>
<doc id="25" url="https://w.example/?curid=25" title="Moved">
Moved

</doc>
"""
OBJECTS = "".join(
    json.dumps({"id": id_, "revid": "1", "url": "u", "title": title, "text": text}) + "\n"
    for id_, title, text in [
        ("12", 'The "A" & B', "First &lt;line&gt;.\nSecond."),
        ("25", "Moved", ""),
    ]
)
ARTICLES = [("12", 'The "A" & B\n\nFirst <line>.\nSecond.'), ("25", "Moved")]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_dotted_columns_reach_inside(tmp_path, name):
    path = write_jsonl(tmp_path / name, NESTED)
    if name == "a.json":
        path.write_text(json.dumps(NESTED, indent=1))
    elif name == "a.parquet":
        pq.write_table(pa.Table.from_pylist(NESTED), path)
    settings = {"text_column": "_source.body", "id_column": "_id.$oid"}
    (batch,) = batches(path, extra=["_source.meta.lang"], **settings)
    assert (batch.ids, batch.texts) == (["a1", "a3"], ["Ships", "磁盘"])
    assert batch.extra == {"_source.meta.lang": ["en", None]}
    assert [reject[:3] for reject in batch.rejects] == [(2, "no text", "a2")]
    with pytest.raises(UserError, match=r"no column 'text'.*'_source\.body'"):
        rows(path)


def test_a_column_with_a_dot_in_its_name_comes_first(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"a.b": "outer", "a": {"b": "inner"}}])
    assert texts(path, text_column="a.b") == ["outer"]


@pytest.mark.parametrize("content", [ELEMENTS, OBJECTS])
def test_wikiextractors_files_give_articles(tmp_path, content):
    (folder := tmp_path / "AA").mkdir()
    (folder / "wiki_00").write_text(content, newline="\r\n")
    (folder / "wiki_01.bz2").write_bytes(bz2.compress(content.encode()))
    assert rows(tmp_path) == 2 * ARTICLES
    assert batches(folder / "wiki_00", extra=["title"])[0].extra["title"][1] == "Moved"


def test_a_large_wiki_file_is_shared_without_loss(tmp_path):
    (path := tmp_path / "wiki_00").write_text(ELEMENTS * 700)
    assert sorted(rows(path, piece_bytes=1000)) == sorted(700 * ARTICLES)


def test_a_cut_article_is_rejected(tmp_path):
    (path := tmp_path / "wiki_00").write_text(ELEMENTS[:-8])
    assert rows(path) == ARTICLES[:1]
    assert [reject[:2] for reject in rejects(path)] == [(8, "a <doc> that does not end")]


@pytest.mark.parametrize(("content", "format_"), [(ELEMENTS, "wiki"), (OBJECTS, "jsonl")])
def test_records_under_another_name_are_not_taken_for_lines(tmp_path, content, format_):
    (path := tmp_path / "part-00000").write_text(content)
    with pytest.raises(UserError, match=f"--format {format_}"):
        texts(path)
    assert texts(path, format="text")[0] == content.splitlines()[0]
    assert rows(path, format="wiki") == ARTICLES


def test_html_in_a_column_is_pointed_out_and_removed_on_request(tmp_path):
    table = [
        {"id": "1", "title": "Q&amp;A", "text": "1 < 2<br>and <b>so</b> on", "link": "<a>"},
        {"id": "2", "title": "", "text": "<p>&nbsp;</p>", "link": ""},
    ]
    path = write_jsonl(tmp_path / "a.jsonl", table)

    def advice(**settings):
        reading = ReadSettings(**settings)
        return check_sources(Inputs.find([str(path)], reading).files, reading)

    assert advice() == ["a.jsonl holds HTML, which --markup remove takes out"]
    assert advice(markup="remove") == advice(text_column="id") == []
    assert texts(path) == [row["text"] for row in table]
    (batch,) = batches(
        path, extra=["title", "link"], text_column=("title", "text"), markup="remove"
    )
    assert (batch.ids, batch.texts) == (["1"], ["Q&A\n\n1 < 2\nand so on"])
    assert batch.extra == {"title": ["Q&A"], "link": ["<a>"]}
    assert [reject[:3] for reject in batch.rejects] == [(2, "no text", "2")]
