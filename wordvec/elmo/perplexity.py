"""The language model with its full softmax: losses, next words, and held-out perplexity."""

import numpy as np
import torch
from torch import Tensor

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import sample_sentences
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.corpus.windows import Windows
from wordvec.elmo.encoder import Encoder
from wordvec.elmo.language_model import BOUNDARY, FIRST_WORD
from wordvec.elmo.products import product

_MOST_TOKENS = {"cpu": 20_000, "cuda": 500_000}
_USUAL_WORDS = 100_000  # with a larger softmax the sample shrinks, so that the time stays the same
_BLOCK = {"cpu": (512, 2048), "cuda": (4096, 1 << 16)}  # on a CPU, its logits stay in the cache


def _next_targets(targets: np.ndarray, sentences: Windows) -> np.ndarray:
    """(2, tokens): what each direction predicts after reading a token."""
    following = np.stack([np.roll(targets, -1), np.roll(targets, 1)])
    following[0, sentences.bounds[1:] - 1] = following[1, sentences.bounds[:-1]] = BOUNDARY
    return following


def _surprise(hidden: Tensor, targets: Tensor, softmax: Tensor) -> np.ndarray:
    """The losses (2, rows) for (2, rows, projection) and (2, rows)."""
    rows, words = _BLOCK[hidden.device.type]
    inputs = torch.nn.functional.pad(hidden, (0, 1), value=1).flatten(0, 1)
    totals = [
        torch.stack([_log_sum(product(h, w.T)) for w in softmax.split(words)]).logsumexp(0)
        for h in inputs.split(rows)
    ]
    losses = torch.cat(totals) - (inputs * softmax[targets.flatten()]).sum(1)
    return losses.view(2, -1).cpu().numpy()


def _log_sum(logits: Tensor) -> Tensor:
    """`logsumexp` of each row, without its copies."""
    highest = logits.amax(1)
    return logits.sub_(highest[:, None]).exp_().sum(1).log_().add_(highest)


@torch.no_grad()
def sentence_losses(
    encoder: Encoder, softmax: Tensor, types: list[str], sentences: Windows, targets: np.ndarray
) -> np.ndarray:
    """(2 directions, sentences): the summed loss of each one's tokens and of its end.

    `targets` has each token's row in the softmax. No sentence is empty.
    """
    device, owners = encoder.device, np.repeat(np.arange(len(sentences)), sentences.lengths)
    firsts = torch.from_numpy(targets[np.stack([sentences.bounds[:-1], sentences.bounds[1:] - 1])])
    starts = encoder.first_outputs.expand(2, len(sentences), -1)
    losses = _surprise(starts, firsts.to(device), softmax).astype(np.float64)
    following = torch.from_numpy(_next_targets(targets, sentences)).to(device)
    for tokens, vectors in encoder.stretches(types, sentences):
        surprise = _surprise(vectors[-1], following.gather(1, tokens), softmax)
        np.add.at(losses, ([[0], [1]], owners[tokens.cpu().numpy()]), surprise)
    return losses


@torch.no_grad()
def next_chances(encoder: Encoder, softmax: Tensor, tokens: list[str]) -> np.ndarray:
    """For every row of the softmax, its chance of following the start of a sentence."""
    hidden = encoder.first_outputs[0, 0]
    if tokens:
        last = encoder.layers([tokens])[0][-1, -1]
        hidden = torch.from_numpy(last[: len(hidden)]).to(encoder.device)  # the forward half
    return (softmax[:, :-1] @ hidden + softmax[:, -1]).softmax(0).cpu().numpy()


@torch.no_grad()
def held_out_perplexity(
    encoder: Encoder, softmax: Tensor, counts: np.ndarray, vocabulary: Vocabulary, corpus: Corpus
) -> dict[str, float]:
    """Empty if the corpus holds nothing out. `counts` are the unigram model's."""
    if not corpus.holds_out:
        return {}
    device = encoder.device
    softmax = softmax.to(device)
    losses, seen = np.zeros(2), np.zeros(len(counts))
    most = int(_MOST_TOKENS[device.type] * min(1, _USUAL_WORDS / len(softmax)))
    for types, sentences in sample_sentences(corpus, "held_out", most):
        targets = vocabulary.find(types).astype(np.int64)[sentences.tokens] + FIRST_WORD
        losses += sentence_losses(encoder, softmax, types.to_pylist(), sentences, targets).sum(1)
        seen += np.bincount(targets, minlength=len(counts))
        seen[BOUNDARY] += len(sentences)
    # The corpus does not count its sentences, so the unigram model is told their true share.
    ends = seen[BOUNDARY] / seen.sum()
    unigram = np.append(ends, (1 - ends) * counts[1:] / counts[1:].sum())
    forward, backward = np.exp(losses / seen.sum()).tolist()
    return {
        "perplexity": (forward * backward) ** 0.5,
        "perplexity_forward": forward,
        "perplexity_backward": backward,
        "perplexity_unigram": float(np.exp(-(seen @ np.log(unigram)) / seen.sum())),
        "held_out_predictions": float(seen.sum()),
    }
