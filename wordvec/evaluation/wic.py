"""Word in context: does a word mean the same in two sentences? The probe sees only the cosine."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from wordvec.errors import UserError
from wordvec.evaluation.files import read_records
from wordvec.models.embedder import Embedder
from wordvec.text.tokenizer import Tokenizer

_FOLDS = 5


class WicPair(BaseModel):
    model_config = ConfigDict(defer_build=True)

    sentence1: str
    start1: int
    end1: int
    sentence2: str
    start2: int
    end2: int
    same_sense: bool

    @property
    def sides(self) -> tuple[tuple[str, int, int], ...]:
        return (self.sentence1, self.start1, self.end1), (self.sentence2, self.start2, self.end2)

    @model_validator(mode="after")
    def _offsets_hold_a_word(self) -> Self:
        if not all(start >= 0 and text[start:end].strip() for text, start, end in self.sides):
            raise ValueError("the offsets do not point at a word")
        return self


def read_wic(path: Path, encoding: str | None = None) -> list[WicPair]:
    pairs = read_records(path, WicPair, encoding)
    if len(pairs) < _FOLDS:
        raise UserError(f"{path} needs at least {_FOLDS} pairs.")
    return pairs


def _around(tokenizer: Tokenizer, text: str, start: int, end: int) -> tuple[list[str], slice]:
    """The sentence's tokens, cut so that the word stands apart, and where the word is."""
    tokens = tokenizer.tokenize([text[:start], text[start:end], text[end:]])
    return [tokens.types[i] for i in tokens.ids], slice(*tokens.bounds[1:3])


def wic_accuracy(pairs: list[WicPair], model: Embedder) -> dict[str, float]:
    """By five-fold cross-validation, as the file has no split."""
    import torch

    from wordvec.evaluation.probe import Examples, probe, target_layers

    sentences, targets = zip(
        *(_around(model.tokenizer, *side) for p in pairs for side in p.sides), strict=True
    )
    layers = target_layers(model, sentences, targets).unflatten(1, (len(pairs), 2))
    labels = torch.tensor([pair.same_sense for pair in pairs]).long()

    def cosine(sides: torch.Tensor) -> torch.Tensor:
        return torch.cosine_similarity(sides[:, 0], sides[:, 1])[:, None]

    folds = torch.from_numpy(np.random.default_rng(0).permutation(len(pairs)) % _FOLDS)
    results = [
        probe(
            Examples(layers[:, ~test], labels[~test]),
            Examples(layers[:, test], labels[test]),
            cosine,
        )
        for test in (folds == fold for fold in range(_FOLDS))
    ]
    share = float(labels.float().mean())
    return {name: float(np.mean([r[name] for r in results])) for name in results[0]} | {
        "baseline": max(share, 1 - share)
    }
