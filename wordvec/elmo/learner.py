"""ELMo's rounds of training: batches of like sentences, and equal steps on every worker."""

import numpy as np
import torch

from wordvec.corpus.vocabulary import Lookup
from wordvec.corpus.windows import Windows, cut_runs, offsets_of
from wordvec.elmo.language_model import LanguageModel, Noise, Sentences, prediction_count
from wordvec.elmo.settings import ElmoSettings
from wordvec.training.group import Group
from wordvec.training.order import Intake
from wordvec.training.rounds import Loss, Round
from wordvec.training.rows import RowAdagrad, RowTable
from wordvec.training.stepper import Stepper
from wordvec.training.transfer import sent_to

_LONGEST_SENTENCE = 96  # in training; a longer one is trained on in parts
_ROUND_STEPS = 16
_ROW_RATE_FACTOR = 12  # Adagrad's rate for the tables, against Adam's for the rest


def _rate_share(parameter: str) -> float:
    """Layers above the convolutions read only positive numbers, so Adam's steps add up there."""
    if "encoder" not in parameter:
        return 1
    return 0.12 if "highways" in parameter or "projection" in parameter else 2


def batches_of(windows: Windows, steps: int, rng: np.random.Generator) -> list[Windows]:
    """Batches with about equal numbers of tokens, each of sentences of like length."""
    bounds = cut_runs(windows.sentences().bounds, np.zeros(0, np.int64), _LONGEST_SENTENCE)
    sentences = Windows(windows.tokens, bounds)
    order = np.argsort(sentences.lengths, kind="stable")
    ends = offsets_of(sentences.lengths[order])
    groups = np.split(order, np.searchsorted(ends, np.linspace(0, ends[-1], steps + 1)[1:-1]))
    return [sentences.take(groups[index]) for index in rng.permutation(steps)]


class ElmoLearner(Stepper):
    def __init__(
        self,
        model: LanguageModel,
        settings: ElmoSettings,
        counts: np.ndarray,
        lookup: Lookup,
        group: Group,
    ) -> None:
        assert settings.learning_rate and settings.batch_tokens and settings.negatives
        model.to(group.device)
        rate = settings.learning_rate
        tables = [
            RowAdagrad(table, rate=rate * _ROW_RATE_FACTOR, start=0.1)
            for table in model.modules()
            if isinstance(table, RowTable)
        ]
        super().__init__(
            model, group, rate=rate, tables=tables, largest_norm=1.0, rate_share=_rate_share
        )
        self._lookup = lookup
        self.intake = Intake("training", lookup.rows_in_shard, sentences=True)
        self.step_tokens = settings.batch_tokens
        self.round_tokens = _ROUND_STEPS * settings.batch_tokens

        chances = counts**0.75 / (counts**0.75).sum()
        self._negatives = min(settings.negatives, 2 * len(counts))
        self._cumulative = np.cumsum(chances)[:-1]
        self._log_expected = torch.tensor(
            np.log(self._negatives * chances), dtype=torch.float32, device=group.device
        )

    def draw_noise(self, rng: np.random.Generator) -> Noise:
        ids = np.searchsorted(self._cumulative, rng.random(self._negatives))
        return Noise(sent_to(ids, self.group.device), self._log_expected)

    def train(self, round_: Round) -> Loss:
        torch.manual_seed(int(round_.rng.integers(1 << 62)))  # for dropout
        steps = round_.step_count(self.step_tokens)
        texts = batches_of(round_.windows, steps, round_.rng)
        # Each batch is made while the GPU works on the one before.
        batches = ((Sentences.of(t, self._lookup), self.draw_noise(round_.rng)) for t in texts)
        return self.take_steps(round_, batches, [2 * prediction_count(t) for t in texts])
