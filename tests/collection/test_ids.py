import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.collection.support import ids_of, rows_of
from tests.support import documents, embed_here
from wordvec.reading.settings import ReadSettings

FILES = ReadSettings(document="file")


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        (["a", "b"], ["a", "b"]),
        ([{"$oid": "65a1"}, {"$numberLong": "7"}], ["65a1", "7"]),
        (
            [{"shop": 1, "item": 1}, {"shop": 1, "item": 2}],
            ['{"shop":1,"item":1}', '{"shop":1,"item":2}'],
        ),
    ],
)
def test_the_key_of_mongodb_and_beir_is_an_id(embed, keys, ids):
    assert ids_of(embed([{"_id": key, "text": "ship sail"} for key in keys])) == ids


def test_it_is_one_in_tables_too(cbow, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("_id,text\na,ship\n")
    pq.write_table(pa.table({"_id": [b"\xff\x00"], "text": ["ship"]}), tmp_path / "in" / "b.pq")
    assert ids_of(embed_here(cbow, tmp_path / "in", tmp_path / "out")) == ["a", "ff00"]


def test_id_comes_before_the_key_of_mongodb(embed):
    assert ids_of(embed([{"_id": "x", "id": "a", "text": "ship"}])) == ["a"]


def test_an_id_that_first_occurs_far_down_is_used(embed):
    rows = [{"text": f"ship {number}"} for number in range(1200)]
    collection = embed([*rows, {"id": "y", "text": "soup"}, {"id": "z", "text": "soup"}])
    assert ids_of(collection)[-2:] == ["y", "z"]
    assert collection.manifest.counts.hashed_ids == 1200


def test_a_collection_of_hashes_goes_on_until_the_user_chooses_ids(embed):
    before = ids_of(embed([{"text": "ship"}, {"text": "soup"}]))
    rows = [{"_id": "a", "text": "ship"}, {"_id": "b", "text": "soup"}]
    assert ids_of(embed(rows)) == before
    chosen = embed(rows, reading=ReadSettings(id_column="_id"), allow_mass_delete=True)
    assert ids_of(chosen) == ids_of(embed(rows)) == ["a", "b"]


def test_own_ids_that_look_like_hashes_stay_own_ids(embed):
    rows = [
        {"_id": f"{number:032x}", "text": row["text"]} for number, row in enumerate(documents(9))
    ]
    embed(rows[:8])
    assert ids_of(embed(rows)) == [row["_id"] for row in rows]


@pytest.fixture
def folders(cbow, tmp_path):
    """Writes files, and embeds the named folders. Gives each id's text."""

    def run(names, **files):
        for name, text in files.items():
            (path := tmp_path / f"{name.replace('_', '/')}.md").parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_text(text)
        sources = [tmp_path / name for name in names.split()]
        options = {"reading": FILES, "keep": "text", "allow_mass_delete": True}
        collection = embed_here(cbow, sources, tmp_path / "out", **options)
        return {row["id"]: row["text"] for row in rows_of(collection.folder)}

    return run


def test_files_of_one_name_in_two_folders_are_two_documents(folders):
    found = folders("a b", a_README="ship", b_README="soup", b_guide="drum")
    assert found == {"a/README.md": "ship", "b/README.md": "soup", "guide.md": "drum"}


def test_so_are_they_if_the_folders_have_one_name_too(folders):
    found = folders("v1/docs v2/docs", v1_docs_README="ship", v2_docs_README="soup")
    assert found == {"v1/docs/README.md": "ship", "v2/docs/README.md": "soup"}


@pytest.mark.parametrize("order", ["a b", "b a"])
def test_a_stored_id_stays_with_its_file_when_a_folder_is_added(folders, order):
    assert folders("b", b_README="soup") == {"README.md": "soup"}
    assert folders(order, a_README="ship") == {"README.md": "soup", "a/README.md": "ship"}
    assert folders(order, b_README="salt") == {"README.md": "salt", "a/README.md": "ship"}


def test_a_stored_id_stays_when_its_twin_is_deleted(folders, tmp_path):
    folders("a b", a_README="ship", b_README="soup", b_guide="drum")
    (tmp_path / "b" / "README.md").unlink()
    assert folders("a b") == {"a/README.md": "ship", "guide.md": "drum"}
