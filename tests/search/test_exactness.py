"""Ceilings spare most rows their scoring, and must never change a result."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvec
from tests.support import documents
from wordvec.cbow.vectors import unit_length
from wordvec.collection.segment import Segment
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.nearest.codes import Codes
from wordvec.nearest.contest import best_first
from wordvec.search.fusion import SMOOTHED_ROWS, smoothed
from wordvec.search.postings import Postings
from wordvec.search.ranking import Ranker
from wordvec.search.rows import Rows

TEXTS = [row["text"] for row in documents(3000, seed=3)]


@given(st.integers(0, 1 << 30), st.sampled_from([1, 2, 7, 64, 513]), st.sampled_from(["f2", "f4"]))
def test_no_cosine_is_above_its_ceiling_and_the_codes_give_the_vector_back(seed, dim, dtype):
    vectors = np.random.default_rng(seed).standard_cauchy((50, dim))
    vectors[-1] = 0
    vectors = unit_length(vectors).astype(dtype)
    codes, exact = Codes.of(vectors), vectors.astype(np.float32)
    np.testing.assert_allclose(codes.vectors(slice(None)), exact, atol=3e-7)
    ceilings, cosines = codes.ceilings(Codes.of(exact[:1])), exact @ exact[0]
    assert (cosines <= ceilings).all()
    assert (ceilings - cosines).max() < 0.2


@given(
    st.lists(st.lists(st.lists(st.integers(0, 5), max_size=8), min_size=1), min_size=1, max_size=3)
)
def test_the_inverted_index_finds_what_reading_every_row_finds(parts):
    """Odd terms make phrases, and even ones may stand between."""

    def segment(rows):
        bounds = offsets_of(np.array(list(map(len, rows))))
        runs = Windows(np.array([term for row in rows for term in row], np.uint32), bounds)
        return Segment.of(np.ones((len(rows), 1), np.float32), runs, "stems", pa.table({}))

    rows = [row for part in parts for row in part]
    found = Postings(Rows(list(map(segment, parts)))).find(np.arange(7, dtype=np.uint32))
    for term in range(7):
        assert found.rows(term)[0].tolist() == [n for n, row in enumerate(rows) if term in row]
    in_phrases = [[(at, term) for at, term in enumerate(row) if term % 2] for row in rows]
    for pair in ((1, 3), (5, 5)):
        expected = [
            (number, at)
            for number, row in enumerate(in_phrases)
            for (at, first), (_, second) in pairwise(row)
            if (first, second) == pair
        ]
        assert list(zip(*found.phrases(*pair), strict=True)) == expected


@pytest.mark.parametrize("share", [1, 0.5, 0.01])
@pytest.mark.parametrize("text", ["a ship and a drum", "salt", "北京的地铁 violin"])
def test_the_hybrid_equals_scoring_every_row(tuned, text, share):
    model = wordvec.load(tuned.folder)
    model.batch_characters = 50_000  # several segments
    ranker, vectors = Ranker(Rows.of_texts(TEXTS, model), model), model.encode_documents(TEXTS)
    query, allowed = ranker.reader.read(text), np.random.default_rng(0).random(len(TEXTS)) < share

    def z(scores):
        return (scores - scores.mean()) / scores.std()

    bm25 = ranker._bm25.scores(query.terms, query.weights)
    scores = model.table.cosine_weight * z(vectors @ query.vector) + z(bm25)
    scores[~allowed] = -np.inf
    if share > 0.1:
        best = np.argsort(-scores, kind="stable")[:SMOOTHED_ROWS]
        scores[best] = smoothed(scores[best], vectors[best, :-1])
    found = ranker.rank(query, 20, allowed=None if share == 1 else allowed)
    np.testing.assert_allclose(found.scores, -np.sort(-scores)[:20], atol=1e-4)
    np.testing.assert_allclose(found.scores, scores[found.rows], atol=1e-4)


@given(st.integers(0, 1 << 30), st.integers(1, 12), st.sampled_from([5, 50_000]), st.booleans())
def test_best_first_is_the_start_of_a_stable_sort(seed, top, size, is_sorted):
    scores = np.random.default_rng(seed).integers(size, size=size).astype(np.float32)
    scores = np.sort(scores) if is_sorted else scores
    assert best_first(scores, top).tolist() == np.argsort(-scores, kind="stable")[:top].tolist()
