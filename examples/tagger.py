"""A part-of-speech tagger on ELMo.

    python examples/tagger.py MODEL TRAIN.tsv TEST.tsv

Each file has a token and its tag on every line, and an empty line after each sentence.
"""

import sys
from pathlib import Path

import torch

import wordvec


def read(path):
    """Each sentence as (tokens, tags)."""
    blocks = Path(path).read_text(encoding="utf-8").strip().split("\n\n")
    lines = ([line.split("\t") for line in block.splitlines()] for block in blocks)
    return [tuple(zip(*sentence, strict=True)) for sentence in lines]


def batches(sentences, size=32):
    for first in range(0, len(sentences), size):
        tokens, tags = zip(*sentences[first : first + size], strict=True)
        yield tokens, torch.tensor([numbers.get(tag, -1) for some in tags for tag in some])


def logits(tokens):
    vectors, mask = elmo(tokens)  # (sentences, tokens, dim) and (sentences, tokens)
    return head(vectors[mask])


train, test = read(sys.argv[2]), read(sys.argv[3])
numbers = {tag: n for n, tag in enumerate(sorted({tag for _, tags in train for tag in tags}))}
elmo = wordvec.load(sys.argv[1]).to_torch()  # with trainable=True, its LSTMs would learn too
head = torch.nn.Linear(elmo.dim, len(numbers))
optimizer = torch.optim.Adam([*elmo.parameters(), *head.parameters()], lr=0.01)

for tokens, tags in batches(train * 3):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(logits(tokens), tags).backward()
    optimizer.step()

with torch.no_grad():
    right = torch.cat([logits(tokens).argmax(1) == tags for tokens, tags in batches(test)])
print(f"accuracy {right.float().mean():.3f}")
