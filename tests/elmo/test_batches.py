import pytest

from wordvec.elmo.batches import shared_among
from wordvec.elmo.settings import ElmoSettings


@pytest.mark.parametrize(
    ("workers", "device", "alone", "tokens", "expected"),
    [
        (1, "cpu", 1024, 10**6, (1024, 1)),
        (1, "cpu", 1024, 10**10, (1024, 1)),
        (8, "cpu", 1024, 10**6, (128, 1)),
        (4, "cpu", 1024, 10**10, (1024, 2)),
        (1, "cuda", 1024, 4096 * 20_000, (4096, 2)),
        (1, "cpu", 16_384, 10**10, (4096, 0.5)),
        (64, "cuda", 16_384, 10**11, (16_384, 2)),
    ],
)
def test_steps_grow_only_where_there_are_enough_of_them(workers, device, alone, tokens, expected):
    assert shared_among(workers, device, ElmoSettings(batch_tokens=alone), tokens) == expected
