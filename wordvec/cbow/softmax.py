"""Textbook CBOW: the context's mean, a linear layer with bias, a full softmax, Adam."""

import numpy as np
import torch
from torch import Tensor, nn

from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.windows import Windows
from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.order import Intake
from wordvec.training.rounds import Loss, Round
from wordvec.training.stepper import Stepper

_MOST_LOGITS = 1 << 27  # in one step


class TextbookCbow(nn.Module):
    def __init__(self, weights: Tensors) -> None:
        super().__init__()
        self.input, self.output, self.bias = (
            nn.Parameter(torch.tensor(weights[name])) for name in ("input", "output", "bias")
        )

    def forward(self, contexts: Tensor, centres: Tensor) -> Tensor:
        """contexts (examples, 2 * context_size), with -1 for no word; centres (examples,)."""
        present = (contexts >= 0).float()
        shares = present / present.sum(1, keepdim=True)
        means = (
            nn.functional.embedding(contexts.clamp(min=0), self.input) * shares[..., None]
        ).sum(1)
        logits = nn.functional.linear(means, self.output, self.bias)
        return nn.functional.cross_entropy(logits, centres, reduction="sum")


def examples(windows: Windows, context_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The context and the centre of each known word that has a known neighbour."""
    known = windows.tokens >= 0
    words = windows.tokens[known].astype(np.int64)
    owners = np.repeat(np.arange(len(windows)), windows.lengths)[known]
    places = np.arange(len(words))[:, None] + np.r_[-context_size:0, 1 : context_size + 1]
    clipped = places.clip(0, max(0, len(words) - 1))
    present = (places == clipped) & (owners[clipped] == owners[:, None])
    useful = present.any(1)
    return np.where(present, words[clipped], -1)[useful], words[useful]


class FullSoftmax(Stepper):
    def __init__(
        self, weights: Tensors, settings: CbowSettings, intake: Intake, group: Group
    ) -> None:
        assert settings.learning_rate is not None
        torch.set_num_threads(group.threads)
        super().__init__(TextbookCbow(weights).to(group.device), group, rate=settings.learning_rate)
        self._context_size = settings.window
        self.intake = intake
        self.step_tokens = min(
            512 if group.device == "cpu" else 4096, _MOST_LOGITS // len(weights["bias"])
        )
        self.round_tokens = 32 * self.step_tokens

    def train(self, round_: Round) -> Loss:
        contexts, centres = examples(round_.windows, self._context_size)
        order = round_.rng.permutation(len(centres))
        choices = np.array_split(order, round_.step_count(self.step_tokens))
        batches = (
            [torch.from_numpy(array[chosen]).to(self.group.device) for array in (contexts, centres)]
            for chosen in choices
        )
        return self.take_steps(round_, batches, [len(chosen) for chosen in choices])
