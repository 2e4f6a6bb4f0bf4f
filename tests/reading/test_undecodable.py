import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reading.support import batches, rejects, texts
from wordvec.errors import UserError
from wordvec.reading.streams import read_lines

TEXTS = [f"row {number}" for number in range(1, 1001)]
TEXTS[500] = "caf?"
OBJECTS = [json.dumps({"id": text[-3:], "text": text}) for text in TEXTS]
FILES = {
    "rows.txt": ("\n".join(TEXTS), 501),
    "rows.jsonl": ("\n".join(OBJECTS), 501),
    "rows.json": (f"[{','.join(OBJECTS)}]", 501),
    "rows.csv": ("\n".join(["text", *TEXTS]), 502),
    "rows.tsv.gz": ("\n".join(["text", *TEXTS]), 502),
}


@pytest.mark.parametrize("name", FILES)
def test_one_stray_byte_costs_its_row_and_names_its_line(tmp_path, name):
    content, line = FILES[name]
    data = content.encode().replace(b"?", b"\xe9")
    (path := tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert texts(path) == TEXTS[:500] + TEXTS[501:]
    (reject,) = rejects(path)
    assert (reject.line, reject.id) == (line, None)
    assert "--encoding" in reject.reason


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_so_does_one_in_parquet(tmp_path, kind):
    column = pa.array([b"wing", b"caf\xe9", b"jet"]).view(kind)
    pq.write_table(pa.table({"id": [1, 2, 3], "text": column}), path := tmp_path / "rows.parquet")
    assert texts(path) == ["wing", "jet"]
    assert [(reject.line, reject.id) for reject in rejects(path)] == [(2, "2")]


def test_a_file_that_is_one_document_is_rejected_with_the_bytes_line(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a long first line\nand a caf\xe9\n")
    (reject,) = rejects(tmp_path, document="file")
    assert (reject.line, reject.id) == (2, "a.txt")


def test_a_stray_byte_matters_only_in_a_column_that_is_used(tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(b"text,note\nwing,caf\xe9\njet,a\nheat,b\n")
    assert texts(path) == ["wing", "jet", "heat"]
    assert texts(path, extra=["note"]) == ["jet", "heat"]


def test_a_replacement_character_that_was_saved_as_such_is_text(tmp_path):
    (path := tmp_path / "rows.txt").write_text("caf\ufffd\n")
    assert texts(path) == ["caf\ufffd"]


@pytest.mark.parametrize("document", ["line", "file"])
def test_a_file_in_another_encoding_names_the_flag(tmp_path, document):
    (path := tmp_path / "rows.txt").write_bytes(("北京的地铁很方便。\n" * 50).encode("gb18030"))
    with pytest.raises(UserError, match=r"rows\.txt is not utf-8 text.*--encoding"):
        batches(path, document=document)


def test_so_does_one_whose_few_accents_all_fail(tmp_path):
    (path := tmp_path / "rows.txt").write_bytes((("plain\n" * 30 + "café\n") * 30).encode("cp1252"))
    with pytest.raises(UserError, match="--encoding"):
        batches(path)


def test_a_small_file_of_settings_or_words_names_the_line(tmp_path):
    (path := tmp_path / "words.txt").write_bytes(b"wing\ncaf\xe9\n")
    with pytest.raises(UserError, match="not utf-8 text in line 2"):
        read_lines(path)
