"""From any data to a corpus."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wordvec.collection.settings import MarkSettings
from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.memory import EXACT_TOKENS, corpus_of, is_list_of_lists, write_shards
from wordvec.errors import UserError
from wordvec.jobs.dataset import holds_texts, is_dataset, prepare_dataset
from wordvec.jobs.prepare import prepare_with
from wordvec.library.calls import asks_for_ray, wants_ray
from wordvec.library.data import documents_of, paths_in, peek
from wordvec.library.keywords import Keywords
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.storage.manifest import format_of
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.paths import locate
from wordvec.storage.token_rules import TokenRules
from wordvec.text.settings import TokenizerSettings
from wordvec.text.tokenizer import rules_of
from wordvec.training.settings import Placement


class Source(NamedTuple):
    on_ray: bool
    """Whether the training should run there."""
    corpus: Callable[[Path], Callable[[], Corpus]]
    """Given a scratch folder, it does what this process must do. What it returns does the rest."""


def source_of(
    data: object, keywords: Keywords, settings: Placement, parent: ModelFolder | None
) -> Source:
    """A model that is continued or tuned keeps its tokenizer."""
    reading, tokenizing = keywords.of(ReadSettings), keywords.of(TokenizerSettings)

    def rules_for(are_texts: bool) -> TokenRules:
        if tokenizing.model_fields_set:
            return rules_of(tokenizing)
        if parent:
            return parent.manifest.tokenizer
        return rules_of(tokenizing) if are_texts else EXACT_TOKENS

    def from_dataset(folder: Path) -> Corpus:
        column, *others = reading.text_column
        if others:
            raise UserError("a Ray Dataset has one text_column; join the others to it first.")
        are_texts = holds_texts(data, column)
        return prepare_dataset(data, column, folder, rules_for(are_texts), are_texts=are_texts)

    def from_memory(folder: Path) -> Corpus:
        documents: Any = data
        are_texts = False
        if not is_list_of_lists(data):
            first, documents = peek(documents_of(data, reading.text_column))
            are_texts = isinstance(first, str)
        rules = rules_for(are_texts)
        return corpus_of(folder, write_shards(folder, documents, rules, are_texts=are_texts), rules)

    if is_dataset(data):
        return Source(True, lambda folder: partial(_made, from_dataset(folder)))
    if (paths := paths_in(data)) is None:
        for name in sorted(reading.model_fields_set - {"text_column"}):
            raise UserError(f"the setting '{name}' is for files, and the data is in memory.")
        return Source(False, lambda folder: partial(_made, from_memory(folder)))
    if len(paths) == 1 and format_of(locate(paths[0])) == CorpusManifest.format():
        return Source(asks_for_ray(settings), lambda _: partial(Corpus.open, paths[0]))
    inputs, rules = Inputs.find(paths, reading), rules_for(are_texts=True)
    return Source(
        wants_ray(inputs, settings), lambda folder: partial(_prepared, inputs, folder, rules)
    )


def _made(corpus: Corpus) -> Corpus:
    return corpus


def _prepared(inputs: Inputs, folder: Path, rules: TokenRules) -> Corpus:
    return prepare_with(inputs, folder, rules, MarkSettings())[0]
