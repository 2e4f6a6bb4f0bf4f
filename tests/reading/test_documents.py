import bz2
import gzip
import json
import lzma
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.support import batches, rows
from wordvec.errors import UserError
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import plan_tasks

ROWS = [("007", "a café"), ("8", '北京, "two"\nlines')]
CSV = 'id,text\n007,a café\n8,"北京, ""two""\nlines"\n'
JSONL = "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", CSV.encode()),
        ("excel.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("semicolons.csv", 'id;text\n007;a café\n8;"北京, ""two""\nlines"\n'.encode()),
        ("titled.CSV", ("Export,\n,\n" + CSV.replace("id,text", " ID , Text") + ",\n\n").encode()),
        ("tabs.tsv", 'id\ttext\n007\ta café\n8\t"北京, ""two""\nlines"\n'.encode()),
        ("plain.jsonl", JSONL.encode()),
        ("windows.ndjson", JSONL.replace("}\n", "}\r\n\r\n").encode("utf-8-sig")),
        ("array.json", json.dumps([{"id": i, "text": t} for i, t in ROWS], indent=2).encode()),
        ("array.jsonl", json.dumps([{"id": i, "text": t} for i, t in ROWS]).encode()),
        ("lines.json", JSONL.encode()),
        ("packed.jsonl.gz", gzip.compress(JSONL.encode())),
        ("packed.csv.bz2", bz2.compress(CSV.encode())),
        ("packed.csv.xz", lzma.compress(CSV.encode())),
        ("packed.jsonl.zst", pa.compress(JSONL.encode(), "zstd", asbytes=True)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_gives_the_clean_files_rows(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert rows(tmp_path / name) == ROWS


def test_parquet_is_read_by_row_group(tmp_path):
    table = pa.table({"id": range(100), "text": [f"text {n}" for n in range(100)]})
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=7)
    assert sorted(rows(tmp_path, piece_bytes=900)) == sorted(
        (str(n), f"text {n}") for n in range(100)
    )


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_another_encoding_needs_its_flag(tmp_path, encoding):
    (path := tmp_path / "rows.csv").write_bytes(CSV.encode(encoding))
    assert rows(path, encoding=encoding) == ROWS
    with pytest.raises(UserError, match=r"rows\.csv.*--encoding"):
        rows(path)


def test_utf16_without_a_mark_is_not_read_as_letters_between_nulls(tmp_path):
    (path := tmp_path / "lines.txt").write_bytes("plain words\n".encode("utf-16-le"))
    with pytest.raises(UserError, match="--encoding"):
        batches(path)


def test_a_bad_row_is_rejected_with_its_line_and_the_rest_go_on(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text(
        '{"text": "a"}\n{"text\n{"text": null}\n{"text": "b"}'
    )
    (batch,) = batches(path)
    assert batch.texts == ["a", "b"]
    assert [(r.line, r.reason[:7]) for r in batch.rejects] == [(2, "not a l"), (3, "no text")]


def test_deep_nesting_is_rejected(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"text": "a"}\n{"text": ' + "[" * 100_000)
    assert "recursion" in batches(path)[0].rejects[0].reason


@pytest.mark.parametrize("name", ["huge.txt", "huge.jsonl", "huge.csv"])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("wordvec.reading.streams.LONGEST_RECORD", 1 << 16)
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(b"text\n" + b"word " * 1_000_000))
    with pytest.raises(UserError, match="longer than"):
        batches(path)


def test_a_truncated_archive_is_an_error(tmp_path):
    (path := tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress(JSONL.encode() * 99)[:-20])
    with pytest.raises(UserError, match="cannot be read"):
        rows(path)


def test_a_folder_brings_its_visible_files(tmp_path):
    for name in (
        "my notes/a [1].txt",
        "my notes/.DS_Store",
        ".git/b.txt",
        "__MACOSX/c.txt",
        "d.png",
        "_metadata",
        "_metadata.md",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("some\nwords")
    assert rows(tmp_path, document="file") == [
        ("_metadata.md", "some\nwords"),
        ("my notes/a [1].txt", "some\nwords"),
    ]


def test_a_link_back_to_its_own_folder_brings_no_file_twice(tmp_path):
    (tmp_path / "a.txt").write_text("ship")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(Inputs.find([str(tmp_path)], ReadSettings()).files) == 1


def test_a_new_file_leaves_the_other_packs_as_they_are(tmp_path):
    def packs():
        files = Inputs.find([str(tmp_path)], ReadSettings()).files
        return set(plan_tasks(files, ReadSettings(), piece_bytes=100_000))

    for number in range(300):
        (tmp_path / f"{number:03}.txt").write_text("text")
    before = packs()
    (tmp_path / "000a.txt").write_text("text")
    assert len(packs() - before) <= 3 < len(before) / 5


@given(
    st.lists(st.text("ab 北\u2028\x0c", max_size=30), min_size=1, max_size=40),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 200),
)
def test_each_line_is_read_once_wherever_the_cuts_fall(lines, ending, piece_bytes):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "lines.txt")).write_bytes(ending.join(lines).encode())
        found = [text for batch in batches(path, piece_bytes) for text in batch.texts]
    assert found == [line for line in lines if line.strip()]


def test_a_list_in_the_first_of_several_lines_is_one_bad_row(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('["id", "text"]\n' + JSONL)
    assert rows(path) == ROWS
