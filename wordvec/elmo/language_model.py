"""The training objective: both directions predict the next token with one sampled softmax."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordvec.corpus.vocabulary import Lookup, Vocabulary
from wordvec.corpus.windows import Windows
from wordvec.elmo.network import Network
from wordvec.elmo.packing import pack_marked
from wordvec.elmo.products import product
from wordvec.training.rows import RowTable
from wordvec.training.transfer import sent_to

BOUNDARY, UNKNOWN, FIRST_WORD = 0, 1, 2
"""The softmax's rows: the sentence's end in either direction, any rare type, then the others."""

_LOGITS_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 29}
_ALIGNMENT = {"cpu": 1, "cuda": 8}  # tensor cores are several times slower on other widths
_LEFT_OUT = -1e4  # a logit


def target_counts(vocabulary: Vocabulary, tokens: int) -> np.ndarray:
    """Roughly how often each row of the softmax is the answer, in a corpus of `tokens` tokens."""
    recent = vocabulary.table["recent"].to_numpy()
    return 1.0 + np.concatenate([[tokens / 20, tokens - recent.sum()], recent])


class Sentences(NamedTuple):
    types: list[str]
    targets: np.ndarray
    """Each type's row in the softmax."""
    windows: Windows
    """Indices into `types`."""

    @classmethod
    def of(cls, rows: Windows, lookup: Lookup) -> "Sentences":
        types, positions, ids = lookup.resolve(rows.tokens)
        return cls(types, positions + FIRST_WORD, rows.with_tokens(ids))


def prediction_count(sentences: Windows) -> int:
    """In one direction: every token, and every sentence's end."""
    return len(sentences.tokens) + len(sentences)


class Noise(NamedTuple):
    ids: Tensor
    log_expected: Tensor
    """For every row of the softmax: the log of how often it is expected among `ids`."""


def _chances(logits: Tensor, true: Tensor, targets: Tensor, ids: Tensor) -> Tensor:
    """The softmax, after the answer has left the noise and taken the column that follows it."""
    logits[:, : len(ids)].masked_fill_(targets[:, None] == ids, _LEFT_OUT)
    logits[:, len(ids)] = true
    logits[:, len(ids) + 1 :] = _LEFT_OUT
    return logits.softmax(1, dtype=logits.dtype)


class _SampledSoftmax(torch.autograd.Function):
    """Loss and gradients are computed together, a block at a time, so no logits are stored."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, true: Tensor, noise_rows: Tensor, targets: Tensor, ids: Tensor
    ) -> Tensor:
        device, (samples, width) = hidden.device.type, noise_rows.shape
        spare_width, spare_rows = (-n % _ALIGNMENT[device] for n in (width, samples + 1))
        hidden = nn.functional.pad(hidden, (0, spare_width))
        rows = nn.functional.pad(noise_rows, (0, spare_width, 0, 1 + spare_rows))
        block = max(1, _LOGITS_AT_ONCE[device] // len(rows))
        d_hidden, right, d_rows = [], [], torch.zeros_like(rows.T)
        for start in range(0, len(hidden), block):
            h, logit, answer = (t[start : start + block] for t in (hidden, true, targets))
            chances = _chances(product(h, rows.T), logit, answer, ids)
            right.append(chances[:, samples].to(torch.float32, copy=True))
            d_hidden.append(product(chances, rows)[:, :width])
            d_rows += product(h.T, chances)
        chance = torch.cat(right)
        ctx.save_for_backward(torch.cat(d_hidden), chance - 1, d_rows.T[:samples, :width])
        return -chance.clamp(min=1e-37).log().sum()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(saved * gradients[0] for saved in ctx.saved_tensors), None, None


def sampled_loss(
    hidden: Tensor, true_rows: Tensor, noise_rows: Tensor, targets: Tensor, noise: Noise
) -> Tensor:
    """Summed over `hidden`'s rows. A softmax row is its weights followed by its bias."""
    hidden = nn.functional.pad(hidden.float(), (0, 1), value=1)
    true = (hidden * true_rows).sum(1) - noise.log_expected[targets]
    correction = nn.functional.pad(noise.log_expected[noise.ids, None], (hidden.shape[1] - 1, 0))
    return _SampledSoftmax.apply(hidden, true, noise_rows - correction, targets, noise.ids)


class LanguageModel(nn.Module):
    def __init__(self, network: Network, counts: np.ndarray, dropout: float) -> None:
        super().__init__()
        self.network, self._dropout = network, dropout
        rows = torch.randn(len(counts), network.shape.projection + 1) * 0.02
        rows[:, -1] = torch.from_numpy(np.log(counts / counts.sum()))  # starts as the unigram model
        self.softmax = RowTable(rows)

    def forward(self, sentences: Sentences, noise: Noise) -> Tensor:
        """The loss, summed over both directions."""
        device = noise.ids.device
        lengths = sentences.windows.lengths
        if not len(lengths):  # a worker with no text still takes part in the step
            rows = [table(noise.ids[:0]) for table in self.modules() if isinstance(table, RowTable)]
            return 0 * torch.stack([tensor.sum() for tensor in (*self.parameters(), *rows)]).sum()

        marked, packed = pack_marked(sentences.windows)
        inputs = marked[packed.tokens + np.array([[0], [1]])]
        answers = marked[packed.tokens + np.array([[1], [0]])]
        type_targets = np.concatenate([[BOUNDARY, BOUNDARY], sentences.targets])
        inputs_, answers_, targets = (
            sent_to(array.ravel(), device) for array in (inputs, answers, type_targets)
        )

        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            x = self.network.encoder(sentences.types).float().index_select(0, inputs_)
            x = x.view(2, -1, x.shape[1])
            outputs, _ = self.network(x, packed.sizes, self.network.first_states(), self._dropout)
            hidden = nn.functional.dropout(outputs[-1], self._dropout).flatten(0, 1)
            true_rows = self.softmax(targets).index_select(0, answers_)
            return sampled_loss(
                hidden, true_rows, self.softmax(noise.ids), targets[answers_], noise
            )
