import pytest
import torch

from wordvec.cbow.reference import example, gpu_kernel_error
from wordvec.elmo.lstm import LstmLayer
from wordvec.elmo.reference import lstm_errors
from wordvec.elmo.settings import Architecture, preset
from wordvec.elmo.tape import State

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("dim", "context_size", "skipgram", "subwords"),
    [(112, 5, False, False), (304, 1, True, False), (16, 48, False, True), (112, 5, True, True)],
)
def test_the_cbow_kernel_does_what_the_reference_does(dim, context_size, skipgram, subwords):
    case = example(dim=dim, context_size=context_size, skipgram=skipgram, subwords=subwords)
    assert gpu_kernel_error(*case, "cuda") < 0.01


@pytest.mark.parametrize(
    "shape",
    [
        preset("original").architecture,
        Architecture(cells=80, projection=24, filters=(), cell_clip=0.8, projection_clip=0.3),
    ],
    ids=["original", "uneven and clipped"],
)
def test_a_layer_and_its_gradients_are_the_plain_ones(shape):
    errors = lstm_errors(shape, [700, 700, 300, 129, 5, 1], "cuda", torch.float16)
    assert max(errors["encoding"], errors["training"]) < 0.005
    assert max(errors.values()) < 0.05  # rounding decides whether a few values are clipped


@pytest.mark.parametrize("size", ["tiny", "original"])
def test_a_sentence_gets_the_same_bits_in_any_batch(size):
    """A tile that read what another had not yet written would break this."""
    shape, sentences, steps = preset(size).architecture, 1000, 40
    with torch.device("cuda"), torch.no_grad(), torch.autocast("cuda", torch.float16):
        layer, x = LstmLayer(shape), torch.randn(2, steps, sentences, shape.projection)
        start = State(torch.zeros(2, 1, shape.projection), torch.zeros(2, 1, shape.cells))
        together = [layer(x.flatten(1, 2), [sentences] * steps, start)[0] for _ in range(20)]
        alone = layer(x[:, :, -1], [1] * steps, start)[0]
    assert all(torch.equal(outputs, together[0]) for outputs in together)
    assert torch.equal(together[0][:, sentences - 1 :: sentences], alone)
