import numpy as np
import pytest

import wordvec
from tests.support import documents
from wordvec.corpus.subset import document_hashes
from wordvec.evaluation.gate import decide, held_out_set, judge
from wordvec.evaluation.retrieval import RetrievalSet
from wordvec.evaluation.settings import GateSettings


def verdict(queries, gain, seed=0, chinese_gain=None):
    """Each query's score moves by chance as well, as between two trainings."""
    rng = np.random.default_rng(seed)
    old, chinese = rng.uniform(0.2, 0.6, queries), np.arange(queries) % 2 == 1
    languages = {"English": chinese | ~chinese}
    if chinese_gain is not None:
        languages = {"English": ~chinese, "Chinese": chinese}
        gain = np.where(chinese, chinese_gain, gain)
    new = old * (1 + gain) + rng.normal(0, 0.1, queries)
    return decide(new, old, languages, GateSettings())


def test_a_loss_that_may_be_chance_keeps_no_text_out():
    verdicts = [verdict(20, 0, seed) for seed in range(200)]
    assert sum(one.clearly_worse for one in verdicts) < 12


@pytest.mark.parametrize(
    ("gain", "chinese_gain", "promote", "clearly_worse"),
    [
        (0.05, None, True, False),
        (0.005, None, False, False),
        (-0.03, None, False, False),
        (-0.2, None, False, True),
        (0.3, -0.02, False, False),
        (0.3, -0.2, False, True),
    ],
)
def test_a_promotion_needs_a_gain_and_no_loss_in_any_language(
    gain, chinese_gain, promote, clearly_worse
):
    assert verdict(40_000, gain, chinese_gain=chinese_gain)[1:3] == (promote, clearly_worse)


class Deaf:
    """A model that has forgotten one language."""

    def __init__(self, model, is_lost):
        self.encode = lambda texts: model.encode("" if is_lost(t) else t for t in texts)
        self.encode_documents = self.encode


def test_the_gate_judges_each_language_apart(cbow):
    texts = [row["text"] for row in documents(200)]
    data = RetrievalSet(texts, texts, [{row: 1.0} for row in range(200)])
    model = wordvec.load(cbow.folder)
    english, chinese = Deaf(model, lambda t: not t.isascii()), Deaf(model, str.isascii)
    assert judge(model, english, data, GateSettings())[1:3] == (True, False)
    assert judge(model, model, data, GateSettings())[1:3] == (False, False)
    assert judge(english, chinese, data, GateSettings())[1:3] == (False, True)


def test_the_gate_promotes_nothing_that_it_cannot_measure(cbow, corpus):
    model, data = wordvec.load(cbow.folder), held_out_set(corpus, document_hashes(corpus)[:100])
    verdict = judge(model, Deaf(model, bool), data, GateSettings())
    assert not verdict.promote
    assert "cannot be measured" in verdict.reason
