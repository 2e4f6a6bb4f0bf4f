"""Tagging: how much syntax, such as parts of speech, a layer holds."""

from itertools import dropwhile, groupby
from pathlib import Path

import numpy as np

from wordvec.errors import UserError
from wordvec.evaluation.baseline import most_frequent_label
from wordvec.models.embedder import Embedder
from wordvec.reading.streams import read_lines

Tagged = list[list[tuple[str, str]]]


def _fields(line: str, *, tabbed: bool) -> list[str]:
    """A token may be a quotation mark, so only a line that is quoted throughout loses them."""
    fields = [field.strip() for field in line.split("\t" if tabbed else None) if field.strip()]
    quoted = all(len(field) > 2 and field[0] == field[-1] == '"' for field in fields)
    return [field[1:-1].replace('""', '"') for field in fields] if quoted else fields


def read_tagged(path: Path, encoding: str | None = None) -> Tagged:
    """If tabs separate the fields, a title above them and comments among them are passed over."""
    lines = read_lines(path, encoding)
    tabbed = 2 * sum("\t" in line for line in lines) >= sum(map(bool, lines))
    rows = [(number, _fields(line, tabbed=tabbed)) for number, line in enumerate(lines, 1)]
    if tabbed:
        rows = list(dropwhile(lambda row: len(row[1]) < 2, rows))
        rows = [(n, fields) for n, fields in rows if len(fields) != 1 or fields[0][0] != "#"]
    for number, fields in rows:
        if len(fields) == 1:
            raise UserError(f"{path}, line {number}: expected a token, a tab or space, and a tag.")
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
