"""A workflow's `search` section."""

from dataclasses import dataclass, field
from typing import Any

from wordvec.cbow.vectors import Neighbour, WordVectors
from wordvec.errors import UserError
from wordvec.search.hits import Hits
from wordvec.search.searcher import Searcher
from wordvec.search.settings import where_of
from wordvec.shown import say
from wordvec.workflow.steps import Steps


@dataclass(frozen=True)
class Answers:
    searches: dict[str, Hits] = field(default_factory=dict)
    neighbours: dict[str, list[Neighbour]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "searches": {q: [hit.as_json() for hit in hits] for q, hits in self.searches.items()},
            "neighbours": {w: [n._asdict() for n in near] for w, near in self.neighbours.items()},
        }


def answer(steps: Steps) -> Answers:
    """A word that the model lacks is no reason to fail a finished run."""
    settings, collection, answers = steps.plan.workflow.search, steps.collection, Answers()
    if settings is None:
        return answers
    if collection and settings.queries:
        searcher, where = Searcher(collection.folder), where_of(settings.where)
        for query in settings.queries:
            hits = searcher.search(query, settings.top, where=where, hybrid=settings.hybrid)
            answers.searches[query] = hits
    model = steps.models.get("cbow")
    if model is None and collection:
        model = collection.model
    if settings.words and model and model.has("vectors"):
        vectors = WordVectors(model)
        for word in settings.words:
            try:
                answers.neighbours[word] = vectors.most_similar(word, settings.top)
            except UserError as reason:
                say(f"similar: skipped: {reason}")
    return answers
