import csv
import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.support import rejects, rows, texts
from wordvec.errors import UserError

STRAY = ['"wing flow', "shock wave", "heat transfer", 'a plate of 12"', "jet noise"]


@pytest.fixture
def saved(tmp_path):
    def save(content, suffix="csv"):
        (path := tmp_path / f"rows.{suffix}").write_text(content)
        return path

    return save


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", "|"])
@pytest.mark.parametrize("row", ["{id},{text}", "{text},{id}", "{id},{text},en"])
def test_rows_between_stray_quotes_never_vanish(saved, delimiter, row):
    header = row.replace("en", "lang").format(id="id", text="text")
    lines = [header, *(row.format(id=id_, text=text) for id_, text in enumerate(STRAY, 1))]
    path = saved("\n".join(lines).replace(",", delimiter), "tsv" if delimiter == "\t" else "csv")
    with pytest.raises(UserError, match=r"line 2: .* line 5.*--quoting none"):
        rows(path)
    assert rows(path, quoting="none") == list(zip("12345", STRAY, strict=True))


def test_a_field_that_looks_like_rows_is_one_field_once_the_user_says_so(saved):
    path = saved('id,text\n1,"scores\n2,7\n3,9"\n4,jet\n')
    assert rows(path, quoting="standard") == [("1", "scores\n2,7\n3,9"), ("4", "jet")]


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize(
    "text",
    [
        "Dear all,\nthanks, and goodbye",
        "a list:\n\n- one, two\n- three, four",
        "def f():\n\treturn 1\n\tpass",
        "第一行，很好\n第二行，也好",
        'she said "no"\nand left',
    ],
)
def test_a_real_field_of_several_lines_stays_one(saved, delimiter, text):
    table = [("id", "text"), ("1", text), ("2", "jet")]
    csv.writer(content := io.StringIO(), delimiter=delimiter).writerows(table)
    assert rows(saved(content.getvalue())) == table[1:]


def test_two_stray_quotes_in_one_row_do_not_join_its_fields(saved):
    path = saved('id\ttext\tnote\n1\t"wing\tplate of 12"\n', "tsv")
    assert rows(path) == [("1", '"wing')]


def test_a_quote_that_never_closes_costs_one_row(saved):
    path = saved('id,text\n1,"wing\n2,shock\n3,heat\n')
    assert texts(path) == ["shock", "heat"]
    assert [reject.line for reject in rejects(path)] == [2]


CELLS = st.text('ab1 ,"\n\t', min_size=1, max_size=12).filter(lambda text: text.strip() == text)


@given(st.lists(CELLS, min_size=1, max_size=8), st.sampled_from(",\t"))
def test_a_well_quoted_file_gives_its_rows_or_asks_for_the_flag(cells, delimiter):
    table = [(str(number), text) for number, text in enumerate(cells)]
    csv.writer(content := io.StringIO(), delimiter=delimiter).writerows([("id", "text"), *table])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows.csv")).write_text(content.getvalue())
        assert rows(path, quoting="standard") == table
        try:
            assert rows(path) == table
        except UserError as error:
            assert "--quoting standard" in str(error)


@given(st.lists(st.text('ab "', min_size=1, max_size=6).filter(str.strip), min_size=1, max_size=9))
def test_a_tsv_that_quotes_nothing_loses_no_row_in_silence(cells):
    lines = "".join(f"{number}\t{text}\n" for number, text in enumerate(cells))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows.tsv")).write_text(f"id\ttext\n{lines}")
        try:
            assert len(rows(path)) + len(rejects(path)) == len(cells)
        except UserError as error:
            assert "--quoting none" in str(error)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("id,type,body\n1,text,wing flow\n2,text,shock wave\n", "'id', 'type', 'body'"),
        ("id, type, body\n1, text, wing flow\n", "'id', 'type', 'body'"),
        ("type,body\nimage,a photo\ntext,wing flow\nvideo,a film\n", "'type', 'body'"),
        ("My export\n\nkey;type;body\na;Text;wing flow\n", "'key', 'type', 'body'"),
        ('key,body\na,"kinds:\ntext\nimage"\n', "'key', 'body'"),
        ("key;body\na;image,text,video\n", "'key', 'body'"),
        ("body\ntext\nwing flow\n", "'body'"),
    ],
)
def test_a_row_that_holds_the_word_text_is_no_header(saved, content, columns):
    with pytest.raises(UserError, match=f"no column 'text'.*Its columns: {columns}\\."):
        texts(saved(content))


def test_a_file_without_a_header_is_told_so(saved):
    with pytest.raises(UserError, match="has no header: line 1 is a row"):
        texts(saved("1,text,wing flow\n2,text,shock wave\n"))


@pytest.mark.parametrize(
    "title",
    [
        "Export\n",
        "My export\n\n",
        "Export,\n",
        "Export, March 2026\n",
        "Exported,2026-03-01\n",
        "Author:,Sales\n",
        "Report,Sales\n\n",
        "sep=,\n",
        "# made by a script\n",
    ],
)
@pytest.mark.parametrize("table", ["id,text\n1,wing\n", "title,text\nA,wing\n", "text\nwing\n"])
def test_a_title_above_the_header_is_skipped(saved, title, table):
    assert texts(saved(title + table)) == ["wing"]


def test_columns_may_be_named_by_numbers(saved):
    assert texts(saved(",text,2025,2026\n0,wing,1,2\n")) == ["wing"]


def test_the_header_of_a_second_joined_file_is_no_document(saved):
    path = saved("id,text\n1,wing\n\ufeffid,text\n2,jet\n")
    assert texts(path) == ["wing", "jet"]
    assert [reject[:2] for reject in rejects(path)] == [(3, "the header again")]
