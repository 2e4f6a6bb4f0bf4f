"""Two workers' gradient must be one worker's on the joined batch."""

import numpy as np
import pytest
import torch

from tests.support import in_group
from wordvec.cbow.softmax import TextbookCbow
from wordvec.corpus.windows import Windows, offsets_of
from wordvec.elmo.language_model import LanguageModel, Noise, Sentences
from wordvec.elmo.network import Network
from wordvec.elmo.settings import preset
from wordvec.training.rows import RowAdagrad
from wordvec.training.stepper import Stepper, to_arrays


def own_rows(group, count, first_share):
    return (
        np.arange(count)
        if group.size == 1
        else np.split(np.arange(count), [first_share])[group.rank]
    )


def softmax_step(group):
    rng = np.random.default_rng(0)
    shapes = {"input": (20, 8), "output": (20, 8), "bias": (20,)}
    module = TextbookCbow({n: rng.normal(size=s).astype(np.float32) for n, s in shapes.items()})
    contexts, centres = rng.integers(0, 20, (10, 4)), rng.integers(0, 20, 10)
    rows = own_rows(group, 10, 3)
    Stepper(module, group, rate=0.1).step(
        [torch.from_numpy(array[rows]) for array in (contexts, centres)], 10, 1
    )
    return to_arrays(module) | {f"{n}.grad": p.grad.numpy() for n, p in module.named_parameters()}


def elmo_gradient(group, first_share):
    torch.manual_seed(0)
    rng, types = np.random.default_rng(0), ["a", "river", "北京", "bank", "."]
    model = LanguageModel(Network(preset("tiny").architecture), np.ones(50), dropout=0)
    windows = Windows(rng.integers(0, 5, 21), offsets_of(np.array([3, 9, 1, 8])))
    batch = Sentences(types, np.arange(2, 7), windows.take(own_rows(group, 4, first_share)))
    noise = Noise(torch.tensor([3, 11, 12, 40]), torch.zeros(50))
    table = RowAdagrad(model.softmax, rate=1, start=1)
    _, ((ids, rows),) = Stepper(model, group, rate=1, tables=[table]).gradients((batch, noise), 50)
    assert len(ids) < 12, "only the rows that were used are sent"
    gradients = {name: parameter.grad.numpy() for name, parameter in model.named_parameters()}
    return gradients | {"ids": ids.numpy(), "softmax": rows.numpy()}


@pytest.mark.parametrize("case", [(softmax_step,), (elmo_gradient, 1), (elmo_gradient, 0)])
def test_two_workers_equal_one_on_the_joined_batch(tmp_path, case):
    (alone,) = in_group(1, tmp_path, *case)
    for worker in in_group(2, tmp_path, *case):
        for name, expected in alone.items():
            np.testing.assert_allclose(worker[name], expected, atol=2e-5, err_msg=name)
