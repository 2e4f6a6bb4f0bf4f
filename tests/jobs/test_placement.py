import os
import subprocess
import sys

import pytest

from wordvec.cbow.settings import CbowSettings
from wordvec.elmo.settings import ElmoSettings
from wordvec.errors import UserError
from wordvec.jobs.placement import Capacity, Workers, place
from wordvec.jobs.train import recipe_class
from wordvec.training.settings import Placement


@pytest.mark.parametrize(
    ("capacity", "settings", "expected"),
    [
        (Capacity(2, 0, (2,)), {}, Workers("cpu", 1, 2, 2)),
        (Capacity(2, 0, (2,)), {"workers": 2}, Workers("cpu", 2, 1, 1)),
        (Capacity(2, 0, (2,)), {"workers": 8}, Workers("cpu", 8, 1, 0.25)),
        (Capacity(2, 0, (2,)), {"threads": 64}, Workers("cpu", 1, 64, 2)),
        (Capacity(24, 0, (8, 16)), {}, Workers("cpu", 2, 8, 8)),
        (Capacity(640, 0, (16,) * 40), {"workers": 10}, Workers("cpu", 10, 16, 16)),
        (Capacity(64, 8, (64,)), {}, Workers("cuda", 8, 8, 1)),
        (Capacity(64, 8, (64,)), {"device": "cpu"}, Workers("cpu", 1, 64, 64)),
    ],
)
def test_workers_book_what_the_nodes_can_give(capacity, settings, expected):
    assert place(Placement(**settings), capacity) == expected


@pytest.mark.parametrize(
    ("capacity", "settings", "message"),
    [
        (Capacity(2, 0, (2,)), {"device": "cuda"}, "--device cuda needs a GPU, and there is none"),
        (
            Capacity(64, 8, (64,)),
            {"device": "cuda", "workers": 9},
            "--workers 9 is more than 8 GPUs",
        ),
        (Capacity(2, 0, (2,)), {"workers": 9}, "--workers 9 is more than 2 cores"),
    ],
)
def test_what_ray_would_wait_for_forever_is_refused(capacity, settings, message):
    with pytest.raises(UserError, match=message):
        place(Placement(**settings), capacity)


@pytest.mark.parametrize(
    ("settings", "workers"),
    [
        (CbowSettings(), 1),
        (CbowSettings(epochs=200_000), 3),
        (CbowSettings(epochs=10**7), 8),
        (CbowSettings(workers=5), 5),
        (ElmoSettings(), 1),
        (ElmoSettings(epochs=10**4), 8),
    ],
)
def test_the_default_number_of_workers_follows_the_work(corpus, settings, workers):
    recipe = recipe_class(settings).plan(corpus, settings)
    assert place(settings, Capacity(128, 0, (16,) * 8), recipe.useful_workers).count == workers


def test_a_dashboards_address_is_no_cluster_to_join(source, tmp_path):
    command = [sys.executable, "-m", "wordvec", "prepare", source, "--out", tmp_path / "corpus"]
    environment = os.environ | {"RAY_ADDRESS": "http://127.0.0.1:8265"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "wordvec submit" in done.stderr
