import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvec
from tests.support import TOPICS, documents
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.phrases import Phrases
from wordvec.corpus.windows import Windows, offsets_of

LETTERS = list("abc")
TEXTS = [
    row["text"]
    .replace("harbour", "New York")
    .replace("violin", "new violin")
    .replace("地铁", "机器学习")
    for row in documents(2000)
] + ["A york. Pudding", "A salt, york, pudding."] * 20


def as_windows(runs):
    ids = np.array([LETTERS.index(letter) for run in runs for letter in run], np.int64)
    return Windows(ids, offsets_of(np.array(list(map(len, runs)), np.int64)))


@given(
    st.lists(st.text(LETTERS, min_size=2, max_size=4), max_size=4, unique=True),
    st.lists(st.text(LETTERS, max_size=12), max_size=4),
)
def test_the_earliest_and_then_the_longest_phrase_wins(names, texts):
    runs = as_windows(names)
    phrases = Phrases.of(names, runs.with_tokens(string_hashes(LETTERS)[runs.tokens]))
    types, joined = phrases.join(LETTERS, LETTERS, as_windows(texts))
    for text, ids in zip(texts, np.split(joined.tokens, joined.bounds[1:]), strict=False):
        expected = []
        while text:
            expected.append(max((n for n in names if text.startswith(n)), key=len, default=text[0]))
            text = text[len(expected[-1]) :]
        assert [types[id_] for id_ in ids] == expected


@pytest.fixture(scope="module")
def model():
    return wordvec.train_cbow(TEXTS, dim=16, epochs=20, phrases=True)


def test_collocations_become_words_and_their_parts_stay_words(model):
    assert {word for word in model if "_" in word} == {"new_york", "new_violin", "机器_学习"}
    assert model.count("new_york") == sum(text.count("New York") for text in TEXTS)
    assert model.most_similar("new_york", 1)[0].word in {*TOPICS["sea"], "york"}
    assert model.similarity("机器", "北京") > model.similarity("机器", "soup")


def test_queries_agree_with_training_also_after_saving(model, tmp_path):
    model.save(tmp_path / "saved")
    saved = wordvec.load(tmp_path / "saved")
    assert saved.tokenize("In NEW YORK, 机器学习 new") == [
        "In",
        "new_york",
        ",",
        "机器_学习",
        "new",
    ]
    joined, named, apart = saved.encode(["New York", "new_york", "York, new"])
    np.testing.assert_array_equal(joined, named)
    assert joined @ apart < 0.99


def test_a_continued_model_keeps_its_phrases_and_learns_more(model):
    texts = ["a ship to Hong Kong and the tide"] * 9 + ["the New York tide"]
    child = wordvec.train_cbow(texts, init_from=model, epochs=1)
    assert child.tokenize("Hong Kong New York 机器学习") == ["hong_kong", "new_york", "机器_学习"]
    assert child.count("new_york") == model.count("new_york") + 1


def test_a_corpus_without_collocations_has_no_phrases():
    model = wordvec.train_cbow([["a", "b"], ["c", "d"]], phrases=True, dim=16)
    assert model.tokenize("a b") == ["a", "b"]
