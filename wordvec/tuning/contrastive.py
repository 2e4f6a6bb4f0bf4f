"""Training the rows: each query of a batch learns to find its document among the batch's others.

Without labels, a query is a short span of its document's terms: often its first ones, which stand
in for a title. A user's pairs join the same batches, so the rest is not forgotten.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor
from torch.nn import functional

from wordvec.corpus.windows import Windows, join, offsets_of, spread
from wordvec.elmo.products import product
from wordvec.models.term_runs import count_terms, lead_counts, positions_in, summed_counts
from wordvec.storage.tensors import Tensors
from wordvec.training.group import Group
from wordvec.training.loop import Course
from wordvec.training.rounds import Loss, Round
from wordvec.training.rows import RowAdagrad, RowTable
from wordvec.tuning.negatives import Negatives
from wordvec.tuning.sample import LEAD, Terms
from wordvec.tuning.settings import TuneSettings
from wordvec.tuning.sparse import Sums

_SPAN_TERMS = (3, 16)
_SPAN_LEADS = 0.3
_SPAN_STAYS = 0.35  # in its document, or the model would unlearn exact matches
_PADDING = 0.3  # of the documents' mean length
_FIRST_STEPS, _FIRST_TOKENS = (80, 200), 25_000_000  # more steps where documents are short
_EPOCHS = 2  # after those steps
_PAIRS_SHARE, _PAIR_EPOCHS, _MOST_PAIR_STEPS = 0.25, 20, 600


class Pairs(NamedTuple):
    """Queries and their answers, as runs of rows."""

    queries: Windows
    answers: Windows


class ContrastiveLearner:
    def __init__(
        self,
        rows: Tensor,
        terms: Terms,
        documents: Windows,
        matrix: csr_array,
        pairs: Pairs | None,
        settings: TuneSettings,
        group: Group,
    ) -> None:
        assert settings.learning_rate is not None
        self._terms, self._documents, self._pairs = terms, documents, pairs
        self._settings, self._group = settings, group
        self._table = RowTable(rows)
        self._optimizer = RowAdagrad(self._table, rate=settings.learning_rate, start=1e-12)
        self._negatives = Negatives(documents, matrix, settings.batch_documents, group.device)
        self._batch_tokens = max(1, round(self._negatives.batch_size * documents.lengths.mean()))
        self.step_tokens = self.round_tokens = max(1, self._batch_tokens // group.size)

    def course(self) -> Course:
        """Small collections are learned by heart if they are read for long, so this is short."""
        batches = len(self._documents) / self._negatives.batch_size
        steps = (
            float(np.clip(_FIRST_TOKENS / self._batch_tokens, *_FIRST_STEPS)) + _EPOCHS * batches
        )
        if self._pairs:
            passes = _PAIR_EPOCHS * len(self._pairs.queries) / self._pairs_in_a_batch()
            steps = max(steps, min(passes, _MOST_PAIR_STEPS))
        if self._settings.epochs:
            steps = self._settings.epochs * batches
        tokens = max(1, round(steps)) * self._batch_tokens
        return Course(tokens, len(self._documents.tokens), lambda spans: (join([]) for _ in spans))

    def _pairs_in_a_batch(self) -> int:
        assert self._pairs
        return max(
            1, min(len(self._pairs.queries), int(_PAIRS_SHARE * self._settings.batch_documents))
        )

    def train(self, round_: Round) -> Loss:
        total, predictions = 0.0, 0
        for step in round_.steps(round_.step_count(self.step_tokens)):
            chosen = self._negatives.batch(self._table.weight, step.start, round_.rng)
            queries, documents, names = self._examples(chosen, round_.rng)
            loss = self._loss(queries, documents, names)
            loss.backward()
            rows, gradient = self._table.take_gradient(self._group, read_once=True)
            self._optimizer.step(rows, gradient, 1 - step.start)
            total += loss.item()
            predictions += len(names)
        return Loss(total, predictions)

    def _examples(
        self, chosen: np.ndarray, rng: np.random.Generator
    ) -> tuple[csr_array, csr_array, np.ndarray]:
        """The term counts of queries and of their documents, and a name for each document."""
        whole, width = self._documents.take(chosen), len(self._terms)
        lengths = whole.lengths
        sizes = np.minimum(
            rng.integers(*_SPAN_TERMS, len(whole), endpoint=True), (lengths + 1) // 2
        )
        offsets = rng.integers(0, lengths - sizes + 1) * (rng.random(len(whole)) >= _SPAN_LEADS)
        span = spread(whole.bounds[:-1] + offsets, sizes)
        queries = count_terms(Windows(whole.tokens[span], offsets_of(sizes)), width)
        values = lead_counts(positions_in(whole), LEAD)
        values[span[np.repeat(rng.random(len(whole)) >= _SPAN_STAYS, sizes)]] = 0
        documents = summed_counts(whole, values, width)
        if self._pairs is None:
            return queries, documents, self._names(whole)
        some = rng.choice(len(self._pairs.queries), self._pairs_in_a_batch(), replace=False)
        answers = self._pairs.answers.take(some)
        return (
            vstack([queries, count_terms(self._pairs.queries.take(some), width)]),
            vstack([documents, count_terms(answers, width, LEAD)]),
            self._names(join([whole, answers])),
        )

    def _names(self, documents: Windows) -> np.ndarray:
        """The same for documents with the same terms. Those are not told apart."""
        sums = np.add.reduceat(self._terms.keys[documents.tokens], documents.bounds[:-1])
        return sums.view(np.int64)

    def _loss(self, queries: csr_array, documents: csr_array, names: np.ndarray) -> Tensor:
        device, count = self._group.device, len(names)
        matrix = self._terms.weighted(vstack([queries, documents], format="csr"))
        is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        columns = np.cumsum(is_used, dtype=np.int32)[matrix.indices] - 1
        used = torch.from_numpy(np.flatnonzero(is_used)).to(device)
        compact = csr_array((matrix.data, columns, matrix.indptr), (2 * count, len(used)))
        asked, answers = Sums.apply(compact, self._table(used)).split(count)

        lengths = answers.norm(dim=1, keepdim=True)
        padding = _PADDING * lengths.mean().item() + 1e-9
        answers = answers / (lengths**2 + padding**2).sqrt()
        scores = product(functional.normalize(asked) / self._settings.temperature, answers.T)
        own_names = torch.from_numpy(names).to(device)
        twins = (own_names[:, None] == own_names).fill_diagonal_(False)
        return functional.cross_entropy(
            scores.masked_fill(twins, -1e4), torch.arange(count, device=device), reduction="sum"
        )

    def state(self) -> Tensors:
        tensors = {"rows": self._table.weight, "squares": self._optimizer.squares}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, state: Tensors) -> None:
        self._table.weight.copy_(torch.from_numpy(state["rows"]))
        self._optimizer.squares.copy_(torch.from_numpy(state["squares"]))
