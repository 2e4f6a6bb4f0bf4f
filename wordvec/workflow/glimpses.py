"""What a report shows of its models' words. A worker finds it, as it loads the models."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wordvec.cbow.vectors import Neighbour, WordVectors, unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.storage.model_folder import ModelFolder

_MAP_WORDS, _CONTEXTS = 400, 6
_MAP_WIDTH, _MAP_HEIGHT, _LETTER, _LINE = 860, 440, 7, 14


class Glimpses(NamedTuple):
    word_map: list[tuple[str, float, float]]
    neighbours: dict[str, list[Neighbour]]
    contexts: list[dict[str, Any]]


def glimpses_of(
    models: Sequence[ModelFolder], corpus: Corpus | None, neighbours: dict[str, list[Neighbour]]
) -> Glimpses:
    """`neighbours` are those that the workflow asked for, if any."""
    embedders = list(map(open_embedder, models))
    first, last, contexts = embedders[0], embedders[-1], []
    words = _telling_words(first)
    if isinstance(first, WordVectors) and not neighbours:
        neighbours = {word: first.most_similar(word, 8) for word in words[:80:10] if word in first}
    if corpus and last.has_context:
        contexts = _contexts(last, corpus, [*neighbours, *words])
    return Glimpses(_word_map(first, words), neighbours, contexts)


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.min(0)) / np.maximum(np.ptp(values, axis=0), 1e-9)


def _telling_words(embedder: Embedder) -> list[str]:
    """Common words, after the very commonest, which say little about a text."""
    words = [w for w in embedder.pooling.words.top(size=4 * _MAP_WORDS).words if w.isalpha()]
    words = [word for word in words if len(word) > (3 if word.isascii() else 1)]
    return words[len(words) // 12 :][:_MAP_WORDS]


def _word_map(embedder: Embedder, words: list[str]) -> list[tuple[str, float, float]]:
    """The first two principal components; a word that would cover another is left out."""
    if len(words) < 3 or embedder.pooling.centre.shape[1] < 2:
        return []
    vectors = unit_length(embedder.word_vectors(words)[0])
    places = _scaled(np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[0][:, :2])
    shown: list[tuple[str, float, float]] = []

    def half_width(word: str) -> float:
        return _LETTER * len(word) / (2 if word.isascii() else 1) + 2

    for word, (x, y) in zip(words, (places * (_MAP_WIDTH, _MAP_HEIGHT)).tolist(), strict=True):
        if all(
            abs(y - b) > _LINE or abs(x - a) > half_width(word) + half_width(other)
            for other, a, b in shown
        ):
            shown.append((word, x, y))
    return shown


def _contexts(embedder: Embedder, corpus: Corpus, words: Sequence[str]) -> list[dict[str, Any]]:
    """One word in several places, each with its top layer's cosine to the first."""
    windows = [window.tokens for window in window_texts(corpus, "all", None, 4000)]
    for word in words:
        places = [(tokens, tokens.index(word)) for tokens in windows if word in tokens][:_CONTEXTS]
        if len(places) > 2:
            cuts = [(t[max(0, at - 8) : at], t[at + 1 : at + 9]) for t, at in places]
            layers = embedder.layers([[*left, word, *right] for left, right in cuts])
            vectors = unit_length(
                np.array([found[-1, len(cut[0])] for found, cut in zip(layers, cuts, strict=True)])
            )
            return [
                {"left": left, "word": word, "right": right, "cosine": cosine}
                for (left, right), cosine in zip(cuts, vectors @ vectors[0], strict=True)
            ]
    return []
