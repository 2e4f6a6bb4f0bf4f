"""Whether a candidate searches well enough to be worth rebuilding an index for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.sample import window_texts
from wordvec.evaluation.retrieval import RetrievalSet, cosine_scorer, per_query
from wordvec.evaluation.settings import GateSettings
from wordvec.models.embedder import Embedder
from wordvec.text.characters import is_han

_SPAN = 8
_MOST_QUERIES, _DISTRACTORS = 4000, 4000
_FEWEST_QUERIES = 20
_MINOR_LANGUAGE = 0.05


class Verdict(NamedTuple):
    reason: str
    promote: bool = False
    clearly_worse: bool = False
    scores: dict[str, dict[str, float]] | None = None
    """By language: the `candidate`'s and the `champion`'s nDCG@10, and the number of `queries`."""


def held_out_set(corpus: Corpus, accepted: np.ndarray) -> RetrievalSet:
    """A span from each held-out window must find the rest of it among other accepted text.

    Every model is asked the same, whatever words it knows.
    """
    queries, documents = [], []
    for _, tokens in window_texts(corpus, "held_out", accepted, _MOST_QUERIES):
        if len(tokens) >= 2 * _SPAN:
            start = (len(tokens) - _SPAN) // 2
            queries.append(" ".join(tokens[start : start + _SPAN]))
            documents.append(" ".join(tokens[:start] + tokens[start + _SPAN :]))
    others = window_texts(corpus, "training", accepted, _DISTRACTORS)
    documents += [" ".join(window.tokens) for window in others]
    return RetrievalSet(documents, queries, [{row: 1.0} for row in range(len(queries))])


def _languages(queries: Sequence[str]) -> dict[str, np.ndarray]:
    chinese = np.array([sum(map(is_han, q)) * 5 > sum(map(str.isalpha, q)) for q in queries], bool)
    both = {"English": ~chinese, "Chinese": chinese}
    return {
        name: chosen
        for name, chosen in both.items()
        if chosen.sum() >= min(_FEWEST_QUERIES, _MINOR_LANGUAGE * len(queries))
    }


def _ndcg_by_query(model: Embedder, data: RetrievalSet) -> np.ndarray:
    scorer = cosine_scorer(model.encode_documents(data.documents), model.encode(data.queries))
    return per_query(scorer, data)[:, 0]


def judge(
    candidate: Embedder, champion: Embedder, data: RetrievalSet, settings: GateSettings
) -> Verdict:
    languages = _languages(data.queries)
    for name, chosen in languages.items():
        if chosen.sum() < _FEWEST_QUERIES:
            return Verdict(
                f"the champion stays: the gate cannot be measured on {chosen.sum()} {name} "
                f"queries; give nightly.retrieval a set with at least {_FEWEST_QUERIES}"
            )
    new, old = _ndcg_by_query(candidate, data), _ndcg_by_query(champion, data)
    return decide(new, old, languages, settings)


def decide(
    new: np.ndarray, old: np.ndarray, languages: dict[str, np.ndarray], settings: GateSettings
) -> Verdict:
    """From each query's nDCG@10 under both models."""
    scores, gains, worse = {}, [], False
    for name, chosen in languages.items():
        change, before = (new - old)[chosen], old[chosen].mean()
        scores[name] = {"candidate": new[chosen].mean(), "champion": before, "queries": len(change)}
        gains.append(gain := change.mean() / max(before, 1e-9))
        error = change.std() / len(change) ** 0.5
        worse |= bool(gain < -settings.max_loss and change.mean() < -2 * error)
    promote = bool(max(gains) >= settings.min_gain and min(gains) >= 0)
    figures = ", ".join(
        f"{name} nDCG@10 {s['candidate']:.3f} against {s['champion']:.3f} ({gain:+.1%})"
        for (name, s), gain in zip(scores.items(), gains, strict=True)
    )
    if promote:
        reason = "the candidate becomes the champion"
    elif worse:
        reason = "the champion stays, as the candidate is clearly worse"
    else:
        reason = (
            f"the champion stays, as a new one must gain {settings.min_gain:.1%} and lose nowhere"
        )
    return Verdict(f"{reason}: {figures}", promote, worse, scores)
