import random
from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tests.support import documents, prepare_here, run_here, write_jsonl
from wordvec.corpus.corpus import CorpusManifest
from wordvec.corpus.questions import Rates, rates_for, withhold
from wordvec.corpus.sample import window_texts
from wordvec.corpus.subset import build_subset, document_hashes, questions_of
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.storage.output import writing

WORDS = [f"w{number}" for number in range(50)] + ["北京", "上海"]
TYPES = pa.table({"type": WORDS, "word": WORDS})
RUNS = st.lists(st.lists(st.integers(0, 51), min_size=1, max_size=40), min_size=1, max_size=12)


def withheld(runs, rate):
    tokens = np.array([token for run in runs for token in run], np.int32)
    bounds = offsets_of(np.array(list(map(len, runs))))
    windows = Windows(tokens, bounds, np.zeros(len(tokens), bool))
    rest, table = withhold(windows, TYPES, np.arange(len(runs), dtype=np.uint64), Rates(rate, rate))
    return rest, table.to_pylist()


@given(RUNS)
def test_a_question_comes_from_its_window_and_is_gone_from_the_answer(runs):
    rest, questions = withheld(runs, 1 / 16)
    assert len(rest) == len(runs)
    for row in questions:
        whole = [WORDS[token] for token in runs[row["document"]]]
        assert f" {row['question']} " in f" {' '.join(whole)} "
        assert Counter(row["question"].split() + row["answer"].split()) <= Counter(whole)
        left = rest.take(np.array([row["document"]], np.int64)).tokens
        assert [WORDS[token] for token in left] == row["answer"].split()


@given(RUNS)
def test_what_a_lower_rate_withholds_a_higher_one_does_too(runs):
    few, many = ({row["question"] for row in withheld(runs, r)[1]} for r in (1 / 32, 1 / 8))
    assert few <= many


def test_an_edit_elsewhere_leaves_a_span_withheld():
    run = random.Random(0).choices(range(50), k=900)
    before, after = (
        {row["question"] for row in withheld([r], 1 / 64)[1]} for r in (run, [7, *run])
    )
    assert before
    assert before <= after


def test_a_small_collection_gives_questions_in_both_languages_for_little_text(tmp_path):
    corpus = prepare_here(write_jsonl(tmp_path / "in.jsonl", documents(400, 0, 12)), tmp_path / "c")
    with writing(tmp_path / "subset", CorpusManifest) as output:
        subset = build_subset(output, corpus, document_hashes(corpus), run_here, rates_for(corpus))
    questions = questions_of(subset)
    assert min(Counter(questions["chinese"].to_pylist()).values()) >= 20
    assert 0.95 < subset.tokens() / corpus.tokens() < 1
    trained = " | ".join(" ".join(w.tokens) for w in window_texts(subset, "all", None, 10**6))
    assert sum(question in trained for question in questions["question"].to_pylist()) < 3
