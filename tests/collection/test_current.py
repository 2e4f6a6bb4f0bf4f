from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

import wordvec
from tests.support import TOPICS, embed_here, write_jsonl
from wordvec.collection.settings import PrepareSettings
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.subset import document_hashes
from wordvec.jobs.prepare import prepare
from wordvec.jobs.runtime import without_ray
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.storage.tables import read_table

MARKS = {"version_column": "v", "deleted_column": "gone"}
ROW = st.fixed_dictionaries(
    {
        "id": st.sampled_from("abcd"),
        "text": st.sampled_from(["", *TOPICS["sea"]]),
        "gone": st.booleans(),
    }
)


def prepared(source, out):
    with without_ray():
        return prepare(Inputs.find([str(source)], ReadSettings()), out, PrepareSettings(**MARKS))[0]


@settings(max_examples=25)
@given(st.lists(ROW, max_size=12), st.permutations(range(12)))
def test_a_corpus_holds_the_documents_that_embed_stores(cbow, rows, versions):
    rows = [row | {"v": version} for row, version in zip(rows, versions, strict=False)]
    with TemporaryDirectory() as name:
        source = Path(name, "in")
        for half in (0, 1):
            stays = {"id": f"stays{half}", "text": f"soup {half}", "gone": False, "v": 0}
            write_jsonl(source / f"{half}.jsonl", [stays, *rows[half::2]])
        corpus = prepared(source, Path(name, "corpus"))
        embed_here(cbow, source, Path(name, "vectors"), keep="text", **MARKS)
        stored = wordvec.read_vectors(Path(name, "vectors")).to_table()["text"].to_pylist()
        assert set(document_hashes(corpus)) == set(string_hashes(stored))
        assert corpus.documents == len(stored)


def test_a_deletion_in_a_new_file_takes_its_words_out_of_the_corpus_folder(tmp_path):
    rows = [{"id": w, "text": f"the {w}", "gone": False, "v": 1} for w in ("ship", "zanzibar")]
    write_jsonl(tmp_path / "in" / "first.jsonl", rows)
    assert prepared(tmp_path / "in", tmp_path / "corpus").documents == 2
    write_jsonl(tmp_path / "in" / "second.jsonl", [rows[1] | {"text": None, "gone": True, "v": 2}])
    corpus = prepared(tmp_path / "in", tmp_path / "corpus")
    assert (corpus.documents, corpus.manifest.rejected_rows) == (1, 0)
    types = corpus.folder.glob("shards/types-*")
    assert {word for path in types for word in read_table(path)["word"].to_pylist()} == {
        "the",
        "ship",
    }
