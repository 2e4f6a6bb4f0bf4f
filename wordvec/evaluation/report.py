"""Running the tests that a user asked for. All their files are read before any is run."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from pathlib import Path

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import TooSmallError
from wordvec.evaluation.analogy import analogy_accuracy, read_analogies
from wordvec.evaluation.corpus import corpus_fit
from wordvec.evaluation.files import read_scored_pairs
from wordvec.evaluation.retrieval import read_retrieval_set, retrieval_quality
from wordvec.evaluation.senses import read_senses, sense_accuracy
from wordvec.evaluation.settings import EvaluateSettings
from wordvec.evaluation.similarity import similarity_correlation
from wordvec.evaluation.tagging import read_tagged, tagging_accuracy
from wordvec.evaluation.wic import read_wic, wic_accuracy
from wordvec.models.embedder import Embedder
from wordvec.storage.files import content_key, key_of
from wordvec.storage.manifest import Manifest
from wordvec.storage.paths import locate

Test = Callable[[Embedder], dict[str, float]]


_METHODS = 2
"""Raised when a test measures in a new way, so that stored figures are not set beside new ones."""


class Report(Manifest):
    NOUN = "evaluation"
    VERSION = 1

    results: dict[str, dict[str, float]]
    """By `kind/name of the file`."""
    skipped: dict[str, str]

    def paths(self) -> set[str]:
        return set()

    @property
    def metrics(self) -> dict[str, float]:
        return {
            f"{test}/{name}": v
            for test, values in self.results.items()
            for name, v in values.items()
        }


def _analogies(questions: list[list[str]], limit: int, model: Embedder) -> dict[str, float]:
    known = Vocabulary.of_model(model.model) if model.model.has("vectors") else model.pooling.words
    words = known.top(size=limit).words
    return analogy_accuracy(questions, words, model.word_vectors(words)[0])


def _similarities(pairs: list[tuple[str, str, float]], model: Embedder) -> dict[str, float]:
    return similarity_correlation(pairs, model.word_vectors)


def _read_tests(settings: EvaluateSettings) -> Iterator[tuple[str, Path, Test]]:
    encoding, limit = settings.encoding, settings.analogy_words
    for path in map(locate, settings.analogy):
        yield "analogy", path, partial(_analogies, read_analogies(path, encoding), limit)
    for path in map(locate, settings.similarity):
        yield "similarity", path, partial(_similarities, read_scored_pairs(path, encoding))
    for path in map(locate, settings.retrieval):
        yield "retrieval", path, partial(retrieval_quality, read_retrieval_set(path, encoding))
    if paths := list(map(locate, settings.tagging)):
        train, test = (read_tagged(path, encoding) for path in paths)
        yield "tagging", paths[1], partial(tagging_accuracy, train, test)
    for path in map(locate, settings.senses):
        yield "senses", path, partial(sense_accuracy, *read_senses(path, encoding))
    for path in map(locate, settings.wic):
        yield "wic", path, partial(wic_accuracy, read_wic(path, encoding))
    if settings.corpus:
        corpus = Corpus.open(settings.corpus)
        yield "corpus", corpus.folder, partial(corpus_fit, corpus)


def _files_key(s: EvaluateSettings) -> str:
    paths = map(locate, (*s.analogy, *s.similarity, *s.retrieval, *s.tagging, *s.senses, *s.wic))
    files = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
    return content_key(*(file for file in files if file.is_file()))


class Evaluation:
    def __init__(self, settings: EvaluateSettings) -> None:
        self.tests: dict[str, Test] = {}
        self.settings = settings
        for kind, path, test in _read_tests(settings):
            name = f"{kind}/{path.name.partition('.')[0]}"
            self.tests[f"{name}_{len(self.tests)}" if name in self.tests else name] = test
        self._files_key = _files_key(settings)

    def with_corpus(self, folder: Path) -> "Evaluation":
        """One more test, without reading the others' files again."""
        more = copy(self)
        more.tests = self.tests | Evaluation(EvaluateSettings(corpus=str(folder))).tests
        more.settings = self.settings.model_copy(update={"corpus": str(folder)})
        return more

    def inputs(self, model_id: str) -> str:
        corpus = self.settings.corpus and Corpus.open(self.settings.corpus).fingerprint
        return key_of(model_id, self.settings, self._files_key, corpus, _METHODS)

    def run(self, model: Embedder) -> Report:
        results, skipped = {}, {}
        for name, test in self.tests.items():
            try:
                results[name] = test(model)
            except TooSmallError as reason:
                skipped[name] = str(reason)
        return Report(inputs=self.inputs(model.model.manifest.id), results=results, skipped=skipped)
