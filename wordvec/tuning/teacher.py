"""Learning from a sentence-transformers model. It reads a bounded sample, once.

Each term's row starts as the teacher's vector for the word alone. Ridge regression then moves the
rows until their sums match the teacher's vectors for documents and for queries.
"""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor
from torch.nn.functional import normalize

from wordvec.corpus.windows import Windows, offsets_of, spread
from wordvec.elmo.products import product
from wordvec.errors import UserError
from wordvec.models.term_runs import count_terms
from wordvec.text.characters import is_han
from wordvec.training.group import Group
from wordvec.tuning.sample import LEAD, Terms, Texts
from wordvec.tuning.sparse import on_device, unit_rows
from wordvec.tuning.start import leading_directions, mean_length

_DOCUMENT_TOKENS, _MOST_DOCUMENT_TOKENS = 192, 2_000_000
_QUERY_TOKENS, _MOST_QUERIES = 10, 15_000
_MOST_WORDS = 30_000
_RIDGE, _SOLVER_STEPS = 0.2, 25
_TEACHER_SHARE = 1.6  # beside the rows that the collection gave
_E5_PREFIXES = {"query": "query: ", "document": "passage: "}


class Teacher:
    def __init__(self, name: str, group: Group) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        from sentence_transformers import SentenceTransformer

        try:
            self._model = SentenceTransformer(name, device=group.device)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"--teacher {name} cannot be loaded: {cause}") from None
        if group.device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16"):
            self._model.bfloat16()  # several times as fast, and exact enough for a regression
        self._group = group
        self.prefixes = _prefixes(name, self._model.prompts)

    def read(self, texts: Sequence[str], role: str) -> Tensor:
        """Centred vectors. Each worker reads its share."""
        group = self._group
        share = list(texts[group.rank :: group.size]) or [""]
        found = self._model.encode(
            share,
            prompt=self.prefixes[role],
            batch_size=64,
            normalize_embeddings=True,
            convert_to_tensor=True,
            show_progress_bar=False,
        )
        vectors = torch.zeros(len(texts), found.shape[1], device=group.device)
        mine = vectors[group.rank :: group.size]
        mine.copy_(found[: len(mine)])
        group.all_reduce(vectors)
        return vectors - vectors.mean(0)


def _prefixes(name: str, prompts: dict[str, Any]) -> dict[str, str]:
    """Those that the model names. The E5 family needs its own, and names them only in prose."""
    document = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), "")
    named = {"query": prompts.get("query") or "", "document": document}
    is_e5 = "e5" in name.rstrip("/").rpartition("/")[2].lower().split("-")
    return _E5_PREFIXES if is_e5 and not any(named.values()) else named


def with_teacher(rows: Tensor, teacher: Teacher, terms: Terms, sample: Texts, seed: int) -> Tensor:
    """The rows with the teacher's added, turned so that both agree as far as they can."""
    documents, queries = _excerpts(sample, np.random.default_rng(seed))
    document_counts = count_terms(terms.runs_of(documents), len(terms), LEAD)
    query_counts = count_terms(terms.runs_of(queries), len(terms))
    matrix = unit_rows(terms.weighted(vstack([document_counts, query_counts], format="csr")))
    targets = torch.cat(
        [teacher.read(_joined(documents), "document"), teacher.read(_joined(queries), "query")]
    )
    taught = _ridge(matrix, targets, _word_rows(teacher, terms, sample))
    texts = on_device(matrix, rows.device)
    ours, theirs = texts @ rows, texts @ taught
    if taught.shape[1] > rows.shape[1]:
        directions = leading_directions(theirs, rows.shape[1])[0]
        taught, theirs = product(taught, directions), product(theirs, directions)
    left, _, right = torch.linalg.svd(product(normalize(theirs).T, normalize(ours)), False)
    scale = _TEACHER_SHARE * mean_length(ours) / mean_length(theirs)
    joined = rows + scale * product(taught, left @ right)
    return joined / mean_length(joined)


def _excerpts(sample: Texts, rng: np.random.Generator) -> tuple[Texts, Texts]:
    """The beginnings of the sample's first documents, and spans that stand for queries."""
    windows = sample.windows
    lengths = np.minimum(windows.lengths, _DOCUMENT_TOKENS)
    count = int(np.searchsorted(np.cumsum(lengths), _MOST_DOCUMENT_TOKENS, "right"))
    chosen = rng.permutation(len(windows))[:_MOST_QUERIES]
    sizes = np.minimum(windows.lengths[chosen], _QUERY_TOKENS)
    offsets = rng.integers(0, windows.lengths[chosen] - sizes + 1) * rng.integers(0, 2, len(chosen))

    def cut(starts: np.ndarray, sizes: np.ndarray) -> Texts:
        return Texts(
            sample.types, Windows(windows.tokens[spread(starts, sizes)], offsets_of(sizes))
        )

    beginnings = cut(windows.bounds[:count], lengths[:count])
    return beginnings, cut(windows.bounds[chosen] + offsets, sizes)


def _joined(texts: Texts) -> list[str]:
    """A corpus keeps no spaces. Chinese needs none."""
    spaced = [type_ if is_han(type_[0]) else f" {type_}" for type_ in texts.types]
    tokens = texts.windows.tokens.tolist()
    runs = (tokens[start:stop] for start, stop in pairwise(texts.windows.bounds.tolist()))
    return ["".join(map(spaced.__getitem__, run)).lstrip() for run in runs]


def _word_rows(teacher: Teacher, terms: Terms, sample: Texts) -> Tensor:
    """For the commonest terms, the vector of their commonest spelling. Zeros for the others."""
    counts = np.bincount(sample.windows.tokens, minlength=len(sample.types))
    rows, spellings = terms.of_types(sample.types), dict[int, str]()
    for at in np.argsort(-counts, kind="stable").tolist():
        if rows[at] >= 0 and len(spellings) < _MOST_WORDS:
            spellings.setdefault(int(rows[at]), sample.types[at])
    vectors = teacher.read(list(spellings.values()), "query")
    table = vectors.new_zeros(len(terms), vectors.shape[1])
    table[list(spellings)] = vectors
    return table


def _ridge(matrix: csr_array, targets: Tensor, start: Tensor) -> Tensor:
    """The rows near a multiple of `start` whose sums are near `targets`, by conjugate gradients."""
    forward, backward = on_device(matrix, start.device), on_device(matrix.T, start.device)
    sums = forward @ start
    scale = (sums * targets).sum() / sums.square().sum().clamp(min=1e-12)
    rows = scale * start
    residual = backward @ (targets - scale * sums)
    direction, size = residual.clone(), residual.square().sum(0)
    for _ in range(_SOLVER_STEPS):
        effect = backward @ (forward @ direction) + _RIDGE * direction
        step = size / (direction * effect).sum(0).clamp(min=1e-20)
        rows.addcmul_(direction, step)
        residual.addcmul_(effect, -step)
        before, size = size, residual.square().sum(0)
        direction = residual + size / before.clamp(min=1e-20) * direction
    return rows
