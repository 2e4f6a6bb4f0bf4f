import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvec
from tests.collection.support import key, rows_of
from wordvec.collection.kept import column_of, common_schema, with_schema
from wordvec.storage.tables import read_table


def years(*values):
    return [{"id": f"{n:02}", "text": "ship", "year": year} for n, year in enumerate(values)]


@pytest.mark.parametrize(
    ("before", "new", "stored"),
    [(2020, "n/a", "2020"), (2020, 0.5, 2020.0), (None, 1, None), ({"a": 1}, [2], '{"a":1}')],
)
def test_when_a_kept_column_changes_its_type_the_feed_lists_every_row(embed, before, new, stored):
    rows = years(*[before] * 10)
    cursor = wordvec.read_changes(embed(rows, keep="year").folder).cursor
    collection = embed(years(*[before] * 10, new)[1:], keep="year")
    found = rows_of(collection.folder)
    assert [repr(row["year"]) for row in found[:-1]] == [repr(stored)] * 9
    assert collection.manifest.counts.embedded == 1

    assert wordvec.read_changes(collection.folder, cursor).reload
    changes = read_table(collection.folder / collection.manifest.changes).to_pylist()
    assert sorted(changes, key=key) == [
        {"id": "00", "change": "delete"},
        *({"id": row["id"], "change": "upsert"} for row in found),
    ]


@pytest.mark.parametrize(("before", "new"), [(2020, None), (0.5, 1), ("n/a", 2020)])
def test_a_value_that_fits_the_columns_type_is_one_upsert(embed, before, new):
    first = embed(years(before), keep="year")
    cursor, schema = wordvec.read_changes(first.folder).cursor, first.dataset().schema
    changes = wordvec.read_changes(embed(years(before, new), keep="year").folder, cursor)
    assert (changes.reload, changes.upserts.count_rows()) == (False, 1)
    assert changes.upserts.schema == schema


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([{}], [None]),
        ([{}, {"a": 1}], [None, {"a": 1}]),
        ([{"a": {}, "b": [{}]}], [{"a": None, "b": [None]}]),
    ],
)
def test_an_empty_object_is_kept_as_a_missing_value(embed, values, stored):
    assert [row["year"] for row in rows_of(embed(years(*values), keep="year").folder)] == stored


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.just(0.5) | st.text("ab", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


@given(st.lists(st.lists(JSON, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_json_values_can_be_kept_in_any_batches(batches):
    tables = [pa.table({"kept": column_of(values)}) for values in batches]
    schema = common_schema([table.schema for table in tables])
    pq.write_table(pa.concat_tables(with_schema(t, schema) for t in tables), file := io.BytesIO())
    values = [value for batch in batches for value in batch]
    for value, stored in zip(values, pq.read_table(file)["kept"].to_pylist(), strict=True):
        assert stored is not None or value in (None, {})
        assert stored == value or not isinstance(value, str)
