from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wordvec
from tests.collection.support import key, rows_of
from tests.support import documents, embed_here, write_jsonl
from wordvec.errors import UserError
from wordvec.storage.tables import read_table


def matrix(rows):
    return np.array([row["embedding"] for row in rows], np.float32)


@pytest.mark.parametrize("kind", ["cbow", "elmo", "tuned"])
def test_the_stored_vectors_are_those_of_encode_documents(embed, request, kind):
    rows = [*documents(20), {"id": "long", "text": "ship sail " * 1500 + "violin"}]
    collection = embed(rows, request.getfixturevalue(kind))
    table = pq.read_table(collection.folder / collection.manifest.vectors)
    model = wordvec.load(collection.folder)
    assert table.schema.types == [pa.string(), pa.list_(pa.float32(), model.dim)]
    alone = np.concatenate([model.encode_documents([row["text"]]) for row in rows])
    np.testing.assert_allclose(matrix(rows_of(collection.folder)), alone, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(alone, axis=1), 1, atol=1e-5)
    assert not model.encode(["", " "]).any()
    assert not model.encode_documents(["", " "]).any()


@pytest.mark.parametrize(
    ("unit", "parts"),
    [
        ("sentence", ["The ｓhip sails.", "北京和上海。", "Soup!"]),
        ("chunk", ["The ｓhip sails.", "北京和上海。 Soup!"]),
        ("token", ["The", "ｓhip", "sails", "北京", "和", "上海", "Soup"]),
    ],
)
def test_offsets_point_into_the_original_text(embed, unit, parts):
    text = " The ｓhip sails.  北京和上海。 Soup!"
    rows = rows_of(
        embed([{"id": "a", "text": text}], unit=unit, chunk_tokens=6, keep="text").folder
    )
    assert [text[row["start"] : row["end"]] for row in rows] == [r["text"] for r in rows] == parts
    assert [row["part"] for row in rows] == list(range(len(parts)))


@pytest.mark.parametrize("in_context", [True, False], ids=["now", "a model from before 0.3"])
def test_elmo_reads_a_token_in_its_sentence(elmo, tmp_path, in_context):
    model = replace(elmo, manifest=elmo.manifest.model_copy(update={"tokens_in_context": False}))
    texts = {"a": "The ship sails", "b": "Soup and ship", "c": "Bread. The ship sails"}
    source = write_jsonl(tmp_path / "in.jsonl", [{"id": i, "text": t} for i, t in texts.items()])
    rows = rows_of(
        embed_here(elmo if in_context else model, source, tmp_path / "v", unit="token").folder
    )
    a, b, c = (r["embedding"] for r in rows if texts[r["id"]][r["start"] : r["end"]] == "ship")
    np.testing.assert_allclose(a, c, atol=1e-5)
    assert np.allclose(a, b, atol=1e-3) != in_context


def test_documents_with_nothing_to_embed_are_rejected_with_a_reason(embed):
    rows = [{"id": "a", "text": "ship"}, {"id": "b", "text": ""}, {"id": "c", "text": "?!"}]
    collection = embed(rows, dtype="float16")
    rejects = read_table(collection.folder / collection.manifest.rejected).to_pylist()
    assert [(r["line"], r["reason"]) for r in rejects] == [
        (2, "no text"),
        (3, "no word to embed"),
    ]
    assert collection.dataset().schema.field("embedding").type.value_type == pa.float16()
    assert [row["id"] for row in rows_of(collection.folder)] == ["a"]


def test_duplicate_ids_need_a_version_column(embed):
    rows = [
        {"id": "a", "text": "soup", "v": 10, "gone": False},
        {"id": "a", "text": "ship", "v": 9, "gone": False},
        {"id": "b", "text": "drum", "v": 1, "gone": False},
        {"id": "b", "text": None, "v": 2, "gone": True},
    ]
    with pytest.raises(UserError, match=r"duplicate ids .*'a'"):
        embed(rows)
    collection = embed(rows, version_column="v", deleted_column="gone", keep="text")
    assert [(row["id"], row["text"]) for row in rows_of(collection.folder)] == [("a", "soup")]


@pytest.mark.parametrize("later", ["2026/3/14 8:05", "2026年3月14日", "2026-03-14T00:00:00Z"])
def test_a_version_may_be_any_date_that_starts_with_its_year(embed, later):
    rows = [{"id": "a", "text": "soup", "v": later}, {"id": "a", "text": "ship", "v": "2026-03-09"}]
    assert rows_of(embed(rows, version_column="v", keep="text").folder)[0]["text"] == "soup"


def test_without_ids_repeats_collapse_and_are_counted(embed):
    counts = embed([{"text": "ship"}, {"text": "soup"}, {"text": "ship"}]).manifest.counts
    assert (counts.input_rows, counts.rows, counts.repeats) == (3, 2, 1)


def test_a_second_run_embeds_only_changes_and_lists_them(embed, cbow, tmp_path):
    settings = {"unit": "sentence", "keep": "topic"}
    rows = documents(40)
    embed(rows, **settings)
    rows[0]["text"] = "One ship."
    rows[1]["topic"] = "cooking"
    rows[2]["text"] = "?!"
    rows[3] = {"id": "new", "text": "A drum.", "topic": "music"}
    write_jsonl(tmp_path / "split" / "b.jsonl", rows[:25][::-1])
    write_jsonl(tmp_path / "split" / "a.jsonl", rows[25:])
    collection = embed_here(cbow, tmp_path / "split", tmp_path / "vectors", **settings)

    assert (collection.manifest.counts.embedded, collection.manifest.counts.unchanged) == (3, 36)
    changes = read_table(collection.folder / collection.manifest.changes).to_pylist()
    assert {(*key(row), row["change"]) for row in changes} == {
        *((id_, part, "delete") for id_ in ("0002", "0003") for part in (0, 1)),
        *[("0000", 0, "upsert"), ("0000", 1, "delete"), ("new", 0, "upsert")],
        *[("0001", 0, "upsert"), ("0001", 1, "upsert")],
    }
    assert rows_of(collection.folder) == rows_of(embed(rows, out="fresh", **settings).folder)


@pytest.mark.parametrize("every", [1, 3])
def test_an_index_fed_by_changes_equals_the_collection(embed, every):
    rng, index, cursor = np.random.default_rng(every), {}, None
    rows = documents(30)
    for night in range(7):
        for at in rng.choice(len(rows), 4):
            rows[at] = rows[at] | {"text": documents(1, night, rng.integers(1, 4))[0]["text"]}
        folder = embed(rows[night % 2 :][: 29 - night % 3], unit="sentence").folder
        if night % every == 0:
            cursor, reload, upserts, deletes, _ = wordvec.read_changes(folder, cursor)
            assert reload == (night == 0)
            for row in deletes.to_pylist():
                index.pop(key(row), None)
            index |= {key(row): row for row in upserts.to_table().to_pylist()}
            assert sorted(index.values(), key=key) == rows_of(folder)


def test_half_an_export_cannot_empty_the_collection(embed):
    folder = embed(documents(20)).folder
    with pytest.raises(UserError, match=r"delete 10 of.*--allow-mass-delete"):
        embed(documents(10))
    assert len(rows_of(folder)) == 20
    assert embed(documents(10), allow_mass_delete=True).manifest.counts.deletes == 10


def test_another_model_embeds_all_again_and_tells_consumers_to_reload(embed, elmo):
    cursor = wordvec.read_changes(embed(documents(8)).folder).cursor
    collection = embed(documents(8), elmo)
    assert collection.manifest.counts.embedded == 8
    assert wordvec.read_changes(collection.folder, cursor).reload
    assert wordvec.load(collection.folder).dim == 128
