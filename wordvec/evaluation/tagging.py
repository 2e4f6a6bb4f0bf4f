"""Tagging: how much syntax, such as parts of speech, a layer holds."""

from itertools import groupby
from pathlib import Path

import numpy as np

from wordvec.errors import UserError
from wordvec.evaluation.baseline import most_frequent_label
from wordvec.retrieval.embedder import Embedder
from wordvec.text.streams import read_lines

Tagged = list[list[tuple[str, str]]]


def read_tagged(path: Path) -> Tagged:
    rows = [(number, line.split()) for number, line in enumerate(read_lines(path), 1)]
    for number, fields in rows:
        if len(fields) == 1:
            raise UserError(
                f"{path}, line {number}: expected a token and its tag, with white space between."
            )
    groups = groupby((fields for _, fields in rows), key=bool)
    sentences = [[(fields[0], fields[1]) for fields in group] for filled, group in groups if filled]
    if not sentences:
        raise UserError(f"{path} is empty.")
    return sentences


def tagging_accuracy(train: Tagged, test: Tagged, model: Embedder) -> dict[str, float]:
    import torch

    from wordvec.evaluation.probe import Examples, probe

    tags: dict[str, int] = {}

    def examples(sentences: Tagged) -> Examples:
        layers = np.concatenate(model.layers([[token for token, _ in s] for s in sentences]), 1)
        labels = [tags.setdefault(tag, len(tags)) for sentence in sentences for _, tag in sentence]
        return Examples(torch.from_numpy(layers), torch.tensor(labels))

    baseline = most_frequent_label(*([pair for s in part for pair in s] for part in (train, test)))
    return probe(examples(train), examples(test)) | {"baseline": baseline}
