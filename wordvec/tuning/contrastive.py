"""Tuning without labels: a short span cut from a document learns to find the rest of it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordvec.corpus.vocabulary import Lookup, Vocabulary
from wordvec.corpus.windows import Windows, offsets_of, spread
from wordvec.models.cbow_model import CbowModel
from wordvec.models.elmo_model import ElmoModel
from wordvec.models.embedder import Embedder
from wordvec.models.pooling import Pooling, frequency_weights
from wordvec.text.tokenizer import fold
from wordvec.training.group import Group
from wordvec.training.order import Intake
from wordvec.training.rounds import Loss, Round
from wordvec.training.rows import RowAdagrad, RowTable
from wordvec.training.stepper import Stepper
from wordvec.tuning.settings import TuneSettings

_SPAN_TOKENS = (8, 24)
_SPAN_STAYS = 0.4
_STEM_LETTERS = 5
# Adagrad moves every row alike, so these scales say how fast each part learns.
_OWN_ROW, _LOG_WEIGHT, _FEATURE_SPREAD = 0.5, 0.1, 0.6
_DENSE_RATE = 0.005  # Adam's for the mix and the projection, against Adagrad's for the table
_SHORTEST_DOCUMENT = 4
_ROUND_TOKENS_A_MINUTE = 1 << 16
_FEATURE_VALUES = 1 << 27  # of one round's token vectors


class Bags(NamedTuple):
    """Bag `i` holds the tokens `bounds[i]:bounds[i + 1]`."""

    features: Tensor  # (rows, layers * dim), centred
    feature_rows: Tensor  # (tokens,)
    types: Tensor  # (tokens,)
    bounds: Tensor


class Pooler(nn.Module):
    """The formula of `pooling.py`.

    A word's entry is the sum of two rows: its own, and one that it shares with the words that
    begin alike, which does the work of a stemmer. It ends with the log of a factor on its weight.
    """

    stems: Tensor

    def __init__(self, words: list[str], mix: np.ndarray, dim: int, temperature: float) -> None:
        super().__init__()
        rows: dict[str, int] = {}
        beginnings = (word[:_STEM_LETTERS] if word.isalpha() else word for word in words)
        stems = [len(words) + rows.setdefault(beginning, len(rows)) for beginning in beginnings]
        self.register_buffer("stems", torch.tensor(stems), persistent=False)
        self.table = RowTable(torch.zeros(len(words) + len(rows), dim + 1))
        self.mix = nn.Parameter(torch.tensor(mix))
        self.projection = nn.Parameter(torch.eye(dim))
        self._temperature = temperature

    def forward(self, rows: Tensor, weights: Tensor, spans: Bags, rests: Bags) -> Tensor:
        """`rows` and `weights` are each type's; the row of a type outside the table is -1."""
        learned = self.entries(rows.clamp(min=0)) * (rows >= 0)[:, None]
        weights = weights * (learned[:, -1] * _LOG_WEIGHT).exp()
        table = learned[:, :-1].contiguous()
        queries, documents = (self._pool(bags, weights, table) for bags in (spans, rests))
        answers = torch.arange(len(queries), device=rows.device)
        return functional.cross_entropy(
            queries @ documents.T / self._temperature, answers, reduction="sum"
        )

    def entries(self, words: Tensor) -> Tensor:
        return _OWN_ROW * self.table(words) + self.table(self.stems[words])

    def _pool(self, bags: Bags, weights: Tensor, table: Tensor) -> Tensor:
        def sums(matrix: Tensor, rows: Tensor) -> Tensor:
            return functional.embedding_bag(
                rows, matrix, bags.bounds[:-1], mode="sum", per_sample_weights=token_weights
            )

        token_weights = weights.index_select(0, bags.types)
        layers = sums(bags.features, bags.feature_rows).unflatten(1, (len(self.mix), -1))
        return functional.normalize(self.mix @ layers @ self.projection + sums(table, bags.types))


class _RoundText(NamedTuple):
    """A round's documents, looked up once for all its steps."""

    types: list[str]
    rows: np.ndarray
    weights: np.ndarray
    windows: Windows
    features: Tensor
    """A row for each type with CBOW, for each token with ELMo."""


class ContrastiveLearner(Stepper):
    module: Pooler

    def __init__(
        self,
        embedder: Embedder,
        words: Vocabulary,
        lookup: Lookup,
        settings: TuneSettings,
        corpus_tokens: int,
        passes: int,
        group: Group,
    ) -> None:
        assert settings.learning_rate is not None
        self._embedder, self._words, self._lookup = embedder, words, lookup
        self._batch_documents, self._passes = settings.batch_documents, passes
        self._weights = frequency_weights(words.counts)
        self._contextual = isinstance(embedder, ElmoModel)
        centre = embedder.pooling.centre
        self._centre = torch.tensor(centre.ravel(), device=group.device)
        # Features are scaled to one spread, so that one learning rate suits every model.
        sample = embedder.layers([words.words[:2000:4]])[0]
        self._scale = _FEATURE_SPREAD / max(1e-6, float((sample - centre[:, None]).std()))
        pooler = Pooler(words.words, embedder.pooling.mix, embedder.dim, settings.temperature).to(
            group.device
        )
        table = RowAdagrad(pooler.table, rate=settings.learning_rate, start=1e-6)
        super().__init__(pooler, group, rate=settings.learning_rate * _DENSE_RATE, tables=[table])
        self.intake = Intake("all", lookup.rows_in_shard, sentences=self._contextual)
        # No round is longer than an epoch, so that a document never competes with itself.
        most = _FEATURE_VALUES // centre.size if self._contextual else 1 << 20
        if self._contextual and settings.max_minutes:  # encoding a round cannot be cut short
            most = min(most, max(1 << 14, int(settings.max_minutes * _ROUND_TOKENS_A_MINUTE)))
        self.step_tokens = self.round_tokens = max(1, min(most, corpus_tokens // group.size))

    def train(self, round_: Round) -> Loss:
        text = self._look_up(round_.windows)
        usable = np.flatnonzero(text.windows.lengths >= _SHORTEST_DOCUMENT)
        documents_each = self.group.sum(len(usable))[0] / self.group.size
        steps = max(1, round(documents_each / self._batch_documents))
        choices: list[np.ndarray] = []
        for _ in range(self._passes):
            choices += np.array_split(round_.rng.permutation(usable), steps)
        batches = (self._batch(text, chosen, round_.rng) for chosen in choices)
        # The loss of later passes would show how well the round is memorised.
        return self.take_steps(round_, batches, list(map(len, choices)), measured_steps=steps)

    def _look_up(self, rows: Windows) -> _RoundText:
        types, positions, ids = self._lookup.resolve(rows.tokens)
        is_word = np.array([fold(type_) is not None for type_ in types], bool)
        weights = np.where(positions >= 0, self._weights[positions], is_word).astype(np.float32)
        windows = rows.with_tokens(ids)
        return _RoundText(types, positions, weights, windows, self._features(types, windows))

    def _features(self, types: list[str], windows: Windows) -> Tensor:
        if isinstance(self._embedder, ElmoModel):
            layers = self._embedder.encoder.token_layers(types, windows.sentences())
            return layers.transpose(0, 1).flatten(1).sub_(self._centre).mul_(self._scale)
        vectors, known = map(
            self._tensor, self._embedder.word_vectors([fold(t) or t for t in types])
        )
        return (vectors - self._centre) * (known[:, None] * self._scale)

    def _batch(
        self, text: _RoundText, chosen: np.ndarray, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor, Bags, Bags]:
        starts, lengths = text.windows.bounds[chosen], text.windows.lengths[chosen]
        sizes = np.minimum(rng.integers(*_SPAN_TOKENS, len(chosen), endpoint=True), lengths // 2)
        offsets = rng.integers(0, lengths - sizes + 1)
        span = spread(starts + offsets, sizes)
        # Often the span stays in its document, or the model would unlearn exact matches.
        gaps = sizes * (rng.random(len(chosen)) >= _SPAN_STAYS)
        runs = (
            np.stack([starts, starts + offsets + gaps], 1),
            np.stack([offsets, lengths - offsets - gaps], 1),
        )
        rest = spread(*(run.ravel() for run in runs))

        ids = text.windows.tokens
        used, types = np.unique(ids[np.concatenate([span, rest])], return_inverse=True)
        span_bounds = offsets_of(sizes)
        span_features, span_rows, rest_rows = text.features, ids[span], ids[rest]
        if self._contextual:  # like a query, a span is read without its surroundings
            distinct, local = np.unique(ids[span], return_inverse=True)
            alone = Windows(local, span_bounds, np.zeros(len(span), bool))
            span_features = self._features([text.types[i] for i in distinct], alone)
            span_rows, rest_rows = np.arange(len(span)), rest
        return (
            self._tensor(text.rows[used]),
            self._tensor(text.weights[used]),
            Bags(span_features, *map(self._tensor, (span_rows, types[: len(span)], span_bounds))),
            Bags(
                text.features,
                *map(self._tensor, (rest_rows, types[len(span) :], offsets_of(lengths - gaps))),
            ),
        )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.group.device)

    def pooling(self) -> Pooling:
        """What has been learned."""
        with torch.no_grad():
            entries = self.module.entries(torch.arange(len(self._words), device=self.group.device))
        learned, mix, projection = (
            t.detach().cpu().numpy() for t in (entries, self.module.mix, self.module.projection)
        )
        centre, table = self._embedder.pooling.centre, learned[:, :-1].copy()
        weights = self._weights * np.exp(learned[:, -1] * _LOG_WEIGHT)
        pooling = Pooling(
            self._words, weights, centre, mix, projection * np.float32(self._scale), table
        )
        if isinstance(self._embedder, CbowModel):
            vectors, known = self._embedder.word_vectors(self._words.words)
            table += pooling.project(vectors * mix, known.astype(np.float32))
        return pooling
