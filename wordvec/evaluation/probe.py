"""A linear probe on frozen layers: on each layer alone, and on a mix that it learns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordvec.elmo.scalar_mix import ScalarMix
from wordvec.models.embedder import Embedder

_SENTENCES_AT_ONCE = 2048
_ITERATIONS = 100


class Examples(NamedTuple):
    layers: Tensor  # (layers, examples, ...)
    labels: Tensor
    barred: Tensor | None = None  # (examples, classes): the classes that cannot be the answer


def target_layers(
    model: Embedder, sentences: Sequence[Sequence[str]], targets: Sequence[slice]
) -> Tensor:
    """(layers, sentences, dim): the mean over each sentence's target tokens."""
    means = []
    for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
        some = slice(first, first + _SENTENCES_AT_ONCE)
        means += [
            layers[:, at].mean(1)
            for layers, at in zip(model.layers(sentences[some]), targets[some], strict=True)
        ]
    return torch.from_numpy(np.stack(means, 1))


def _accuracy(
    train: Examples, test: Examples, features: Callable[[Tensor], Tensor]
) -> tuple[float, list[float]]:
    """Logistic regression with scikit-learn's usual penalty, in torch so that the mix can learn."""
    mix = ScalarMix(len(train.layers))
    mix.gamma.requires_grad_(False)  # it would only dodge the penalty
    mix.scalars.requires_grad_(len(train.layers) > 1)
    with torch.no_grad():
        first = features(mix(train.layers))
    centre, spread = first.mean(0), first.std(0, correction=0).clamp(min=1e-6)
    linear = nn.Linear(first.shape[1], int(max(train.labels.max(), test.labels.max())) + 1)
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    fixed = None if mix.scalars.requires_grad else (first - centre) / spread

    def logits(examples: Examples, ready: Tensor | None = None) -> Tensor:
        values = linear(
            (features(mix(examples.layers)) - centre) / spread if ready is None else ready
        )
        return values if examples.barred is None else values.masked_fill(examples.barred, -1e4)

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = nn.functional.cross_entropy(logits(train, fixed), train.labels, reduction="sum")
        mean = (total + linear.weight.square().sum() / 2) / len(train.labels)
        mean.backward()
        return mean

    learned = [p for p in (*linear.parameters(), mix.scalars) if p.requires_grad]
    optimizer = torch.optim.LBFGS(
        learned, max_iter=_ITERATIONS, history_size=20, line_search_fn="strong_wolfe"
    )
    optimizer.step(loss)
    with torch.no_grad():
        return float((logits(test).argmax(1) == test.labels).float().mean()), mix.weights().tolist()


def probe(
    train: Examples, test: Examples, features: Callable[[Tensor], Tensor] = lambda x: x
) -> dict[str, float]:
    """Accuracy on `test` for each layer, and with several layers for the mix, with its weights."""
    result = {}
    for layer in range(len(train.layers)):
        alone = (e._replace(layers=e.layers[layer : layer + 1]) for e in (train, test))
        result[f"layer_{layer}"] = _accuracy(next(alone), next(alone), features)[0]
    if len(train.layers) > 1:
        result["mix"], weights = _accuracy(train, test, features)
        result |= {f"mix_weight_{layer}": weight for layer, weight in enumerate(weights)}
    return result
