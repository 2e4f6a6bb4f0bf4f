import numpy as np
import torch

from tests.support import in_group
from wordvec.cbow.merge import Merger
from wordvec.cbow.negative import next_step_tokens


def drift_and_merge(group):
    """Both workers move row 0 alike, and row 1 each their own way. Row 2 is never used."""
    table = torch.zeros(3, 2)
    merger = Merger(table, np.array([1e6, 1e6, 0]), group)
    table[0, 0] += 1
    table[1, group.rank] += 1
    merger.after_step()
    under_way, sent = table.clone(), merger.bytes_sent
    table[1, 0] += 0.001 * group.rank  # training goes on meanwhile
    merger.after_step()
    merger.merge_all()
    return under_way.numpy(), table.numpy(), sent


def test_changes_that_agree_are_averaged_and_independent_ones_added(tmp_path):
    (under_way, first, sent), (_, second, _) = in_group(2, tmp_path, drift_and_merge)
    assert under_way.tolist() == [[1, 0], [1, 0], [0, 0]]
    assert np.array_equal(first, second)
    np.testing.assert_allclose(first, [[1, 0], [1.001, 1], [0, 0]], atol=1e-4)
    assert sent == 2 * 3 * 2  # rows, numbers and bytes


def test_merging_follows_its_cost_within_limits():
    steps = [next_step_tokens(400, share, (100, 1000)) for share in (0.5, 0.05, 0.01)]
    assert steps == [800, 400, 200]
    assert next_step_tokens(800, 0.5, (100, 1000)) == 1000
    assert next_step_tokens(100, 0, (100, 1000)) == 100
