"""Word senses: whether a layer tells the meanings of one word apart."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from wordvec.errors import UserError
from wordvec.evaluation.baseline import most_frequent_label
from wordvec.evaluation.files import read_records
from wordvec.models.embedder import Embedder


class SenseExample(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    tokens: list[str]
    target: int
    lemma: str
    sense: str
    split: Literal["train", "test"]

    @model_validator(mode="after")
    def _target_is_a_token(self) -> Self:
        if not 0 <= self.target < len(self.tokens):
            raise ValueError("target is not the index of a token")
        return self


def read_senses(
    path: Path, encoding: str | None = None
) -> tuple[list[SenseExample], list[SenseExample]]:
    examples = read_records(path, SenseExample, encoding)
    train, test = ([e for e in examples if e.split == split] for split in ("train", "test"))
    if not train or not test:
        raise UserError(f"{path} needs records with split 'train' and with split 'test'.")
    return train, test


def sense_accuracy(
    train: list[SenseExample], test: list[SenseExample], model: Embedder
) -> dict[str, float]:
    """The probe chooses among the senses of the example's own lemma."""
    import torch

    from wordvec.evaluation.probe import Examples, probe, target_layers

    senses = {
        pair: i for i, pair in enumerate(dict.fromkeys((e.lemma, e.sense) for e in train + test))
    }

    def examples(part: list[SenseExample]) -> Examples:
        layers = target_layers(
            model, [e.tokens for e in part], [slice(e.target, e.target + 1) for e in part]
        )
        barred = torch.tensor([[lemma != e.lemma for lemma, _ in senses] for e in part])
        return Examples(layers, torch.tensor([senses[e.lemma, e.sense] for e in part]), barred)

    baseline = most_frequent_label(*([(e.lemma, e.sense) for e in part] for part in (train, test)))
    return probe(examples(train), examples(test)) | {"baseline": baseline}
