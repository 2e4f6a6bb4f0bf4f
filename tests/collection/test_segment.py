import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from wordvec.collection.segment import Segment
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.text.terms import STORED

TERMS = np.random.default_rng(0).integers(0, 2**32, 12).astype(STORED)
ROWS = st.lists(st.tuples(st.lists(st.integers(0, 11), max_size=9), st.booleans()), max_size=20)


def segment_of(vectors, runs):
    terms = Windows(
        TERMS[[n for run in runs for n in run]], offsets_of(np.array([*map(len, runs)]))
    )
    return Segment.of(vectors, terms, "stems", pa.table({"first": vectors[:, 0]}))


@given(ROWS)
def test_leaving_rows_out_of_a_segment_gives_what_making_it_anew_does(rows):
    runs, wanted = zip(([3, 4], True), *rows, strict=True)
    wanted = np.array(wanted)
    vectors = np.random.default_rng(0).normal(size=(len(runs), 8)).astype(np.float32) / 3
    found = segment_of(vectors, runs).only(wanted)
    expected = segment_of(vectors[wanted], [runs[row] for row in np.flatnonzero(wanted)])
    for ours, theirs in zip(
        found.codes + found.inverted, expected.codes + expected.inverted, strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    for ours, theirs in zip(found.spread, expected.spread, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, strict=True)
    assert found.columns.equals(expected.columns)
