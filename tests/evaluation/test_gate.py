import numpy as np
import pytest

import wordvec
from tests.support import documents
from wordvec.evaluation.exam import ALL, Change, Exam
from wordvec.evaluation.gate import Comparison, decide, shows_harm
from wordvec.evaluation.retrieval import RetrievalSet
from wordvec.evaluation.settings import GateSettings

PROMOTED, KEPT, BLOCKED = (True, False), (False, False), (False, True)


def changes(queries=40_000, seed=0, **gains):
    """Each query's score moves by chance as well, as between two trainings."""
    rng, scores = np.random.default_rng(seed), {}
    for language, gain in gains.items():
        old = rng.uniform(0.2, 0.6, queries)
        scores[language] = np.stack([old * (1 + gain) + rng.normal(0, 0.1, queries), old])
    scores[ALL] = np.hstack(list(scores.values()))
    return {name: Change.of(*both) for name, both in scores.items()}


def verdict(label_free, judged=None, **more):
    return decide(Comparison(label_free, judged or {}), GateSettings(), **more)[1:]


def test_a_loss_that_may_be_chance_does_not_block_the_gate():
    assert sum(verdict(changes(20, seed, English=0)) == BLOCKED for seed in range(200)) < 12


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ({"English": 0.05}, PROMOTED),
        ({"English": 0.005}, KEPT),
        ({"English": -0.03}, KEPT),
        ({"English": -0.2}, BLOCKED),
        ({"English": 0.3, "Chinese": -0.02}, PROMOTED),
        ({"English": 0.3, "Chinese": -0.2}, BLOCKED),
    ],
)
def test_a_promotion_needs_a_gain_and_no_clear_loss_in_any_language(gains, expected):
    assert verdict(changes(**gains)) == expected


@pytest.mark.parametrize(
    ("label_free", "judged", "expected"),
    [
        ({"English": -0.2}, 0.05, PROMOTED),
        ({"English": 0.03}, 0, KEPT),
        ({"English": 0.3}, 0, PROMOTED),
        ({"English": 0.3}, -0.03, KEPT),
        ({"English": 0, "Chinese": 0.3}, -0.03, PROMOTED),
        ({"English": 0, "Chinese": 0.3}, -0.2, BLOCKED),
        ({"English": 0, "Chinese": -0.3}, 0.05, BLOCKED),
    ],
)
def test_judged_queries_decide_what_they_cover(label_free, judged, expected):
    assert verdict(changes(**label_free), changes(English=judged)) == expected


@pytest.mark.parametrize(("gain", "expected"), [(0, PROMOTED), (-0.03, KEPT), (-0.2, BLOCKED)])
def test_an_old_champion_yields_to_a_candidate_that_is_not_worse(gain, expected):
    assert verdict(changes(English=gain), is_old=True) == expected


def test_with_no_measure_the_better_informed_model_wins():
    assert verdict({}) == PROMOTED


@pytest.mark.parametrize(("gain", "harms"), [(0.05, True), (0, False), (-0.05, False)])
def test_text_harms_if_a_model_without_it_is_better(gain, harms):
    assert shows_harm(Comparison(changes(English=gain), {}), GateSettings()) == harms


class Deaf:
    """A model that has forgotten one language."""

    def __init__(self, model, is_lost):
        self.encode = lambda texts: model.encode("" if is_lost(t) else t for t in texts)
        self.encode_documents = self.encode


def test_the_gate_judges_each_language_apart(cbow):
    texts = [row["text"] for row in documents(200)]
    exam = Exam(RetrievalSet(texts, texts, [{row: 1.0} for row in range(200)]))
    model = wordvec.load(cbow.folder)
    english, chinese = Deaf(model, lambda t: not t.isascii()), Deaf(model, str.isascii)
    assert verdict(exam.compare(model, english)) == PROMOTED
    assert verdict(exam.compare(model, model)) == KEPT
    assert verdict(exam.compare(english, chinese)) == BLOCKED
