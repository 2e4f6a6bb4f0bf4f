import numpy as np
import pytest

from wordvec.evaluation.gate import decide
from wordvec.evaluation.settings import GateSettings


def verdict(queries, gain, seed=0, chinese_gain=None, **settings):
    """Each query's score moves by chance as well, as between two trainings."""
    rng = np.random.default_rng(seed)
    old, chinese = rng.uniform(0.2, 0.6, queries), np.arange(queries) % 2 == 1
    languages = {"English": chinese | ~chinese}
    if chinese_gain is not None:
        languages = {"English": ~chinese, "Chinese": chinese}
        gain = np.where(chinese, chinese_gain, gain)
    new = old * (1 + gain) + rng.normal(0, 0.1, queries)
    return decide(new, old, languages, GateSettings(**settings))


def test_an_equally_good_candidate_is_seldom_promoted_by_luck():
    def promotions(**settings):
        return sum(verdict(100, 0, seed, **settings).promote for seed in range(200))

    assert promotions() < 20
    assert promotions(confidence=0.5) > 50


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
def test_each_language_is_judged_apart(gain, chinese_gain, promote, clearly_worse):
    assert verdict(40_000, gain, chinese_gain=chinese_gain)[1:3] == (promote, clearly_worse)
