import pytest

from wordvec.errors import UserError
from wordvec.jobs.placement import Capacity, Workers, place
from wordvec.training.settings import Placement


@pytest.mark.parametrize(
    ("capacity", "settings", "expected"),
    [
        (Capacity(2, 0, (2,)), {}, Workers("cpu", 1, 2, 2)),
        (Capacity(2, 0, (2,)), {"workers": 2}, Workers("cpu", 2, 1, 1)),
        (Capacity(2, 0, (2,)), {"workers": 8}, Workers("cpu", 8, 1, 0.25)),
        (Capacity(2, 0, (2,)), {"threads": 64}, Workers("cpu", 1, 64, 2)),
        (Capacity(24, 0, (8, 16)), {}, Workers("cpu", 2, 8, 8)),
        (Capacity(640, 0, ()), {"workers": 10}, Workers("cpu", 10, 1, 1)),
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
