"""What every loaded model can do: turn texts into vectors."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
from xxhash import xxh3_64_hexdigest

from wordvec.arguments import one_string, strings
from wordvec.cbow.vectors import unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.windows import Windows, find_rows
from wordvec.models.pooling import ROLES, Pooling
from wordvec.models.term_runs import TermRuns
from wordvec.models.term_table import TermTable
from wordvec.models.units import Units, batches
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.text.terms import STOP_WEIGHT, TERM_KEYS, stop_keys, stored_half
from wordvec.text.tokenizer import Tokenizer

Role = Literal["query", "document", "token"]
"""What a text is to a search. A token is stored like a document, but gets no padding."""

_MOST_THREADS = 4


class Embedder(ABC):
    has_context: bool
    """Whether a token's `layers` depend on the tokens around it."""
    batch_characters = 1 << 20
    encoded_characters = 1 << 20
    """The size of a batch in a job, and in each of the threads of `encode`."""

    def __init__(self, model: ModelFolder, pooling: Pooling, table: TermTable | None) -> None:
        self.model, self.pooling, self.table = model, pooling, table
        self.tokenizer = Tokenizer(model.manifest.tokenizer)
        self._stored = pooling, table

    @property
    def is_stored(self) -> bool:
        """Whether its folder holds it as it is now."""
        return self._stored[0] is self.pooling and self._stored[1] is self.table

    @property
    def dim(self) -> int:
        """The length of the vectors that `encode` gives."""
        return self.table.dim if self.table else self.pooling.centre.shape[1]

    @property
    def reads_sentences(self) -> bool:
        """Whether its vectors for texts depend on where their sentences end."""
        return self.has_context and bool(self.pooling.mix.any())

    @property
    def fills_the_cores(self) -> bool:
        """Whether one batch keeps all cores busy, so that more threads would gain nothing."""
        return False

    def tokenize(self, text: str) -> list[str]:
        """The tokens that the model reads in a text."""
        return self.tokenizer.split(one_string(text, "tokenize"))

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """Queries as float32 (texts, dim), of unit length; zeros where one has no word."""
        return self._encode(texts, "query")

    def encode_documents(self, texts: Iterable[str]) -> np.ndarray:
        """The vectors that `embed` writes, in the same space as those of `encode`."""
        return self._encode(texts, "document")

    def query_terms(self, query: str) -> dict[int, float]:
        """Its search terms, as the numbers that `read_changes` gives, each with its weight."""
        terms = self.terms_of(self.units_of([one_string(query, "query_terms")]))
        repeats = np.bincount(terms.runs.tokens, minlength=len(terms.keys))
        weights = repeats * self.term_weights(terms.keys)
        return dict(zip(stored_half(terms.keys).tolist(), weights.tolist(), strict=True))

    def term_weights(self, keys: np.ndarray) -> np.ndarray:
        """What each term of a query counts in BM25, besides its rarity."""
        weights = self.table.necessity_of(keys) if self.table else np.ones(len(keys))
        if self.model.manifest.terms == "words":
            return weights
        return np.where(np.isin(keys, stop_keys()), STOP_WEIGHT * weights, weights)

    def _encode(self, texts: Iterable[str], role: Role) -> np.ndarray:
        texts = strings(texts, "encode", "texts", "; for one text, use encode([text])[0]")
        vectors = np.empty((len(texts), self.dim), np.float32)

        def encode_batch(batch: slice) -> None:
            units = self.units_of(texts[batch])
            vectors[batch] = self.embed(units, self.terms_of(units), role)

        cuts = list(batches(texts, self.encoded_characters))
        if len(cuts) == 1 or self.fills_the_cores:
            for batch in cuts:
                encode_batch(batch)
        else:
            with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
                list(threads.map(encode_batch, cuts))
        return vectors

    def units_of(self, texts: Sequence[str]) -> Units:
        """Each text as one unit."""
        return Units.cut(texts, self.tokenizer, "document", sentences=self.reads_sentences)

    def terms_of(self, units: Units) -> TermRuns:
        return TermRuns.of(units.tokens.types, units.windows, self.model.manifest.terms)

    def embed(self, units: Units, terms: TermRuns, role: Role) -> np.ndarray:
        """The sum of `term_table.py` and the context of `pooling.py`, scaled to unit length."""
        table, types = self.table, units.tokens.types
        whole_sentences = role == "token" and self.model.manifest.tokens_in_context
        if table is None:
            return unit_length(self.contexts(types, units.windows, whole_sentences))
        vectors = table.sums(terms, are_queries=role == "query")
        if self.pooling.mix.any():
            contexts = self.contexts(types, units.windows, whole_sentences)
            if table.context_share:
                lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
                contexts = unit_length(contexts) * (np.float32(table.context_share) * lengths)
            vectors += contexts
        if role == "document" and table.padding:
            vectors[terms.runs.lengths > 0, -1] = table.padding
        return unit_length(vectors)

    def knows(self, types: Sequence[str]) -> np.ndarray:
        """For each type, whether the model has learned anything about it or its parts."""
        if self.table is None:
            return self._knows_words(types)
        keys, counts = TERM_KEYS["stems"].of(types)
        owners = np.repeat(np.arange(len(types)), counts)
        return np.bincount(owners[find_rows(self.table.keys, keys) >= 0], minlength=len(types)) > 0

    @abstractmethod
    def _knows_words(self, types: Sequence[str]) -> np.ndarray: ...

    @abstractmethod
    def contexts(
        self, types: list[str], windows: Windows, whole_sentences: bool = False
    ) -> np.ndarray:
        """Each window's context vector; see `pooling.py`.

        Without `whole_sentences`, a sentence is read only as far as its window goes.
        """

    @abstractmethod
    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each list of tokens, float32 (layers, tokens, dim)."""

    @abstractmethod
    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's vector outside any context, and whether the model has one."""

    def fitted_pooling(self, corpus: Corpus) -> Pooling:
        """The pooling that suits the corpus which the model was trained on."""
        return self.pooling

    def write(self, folder: Path) -> ModelFolder:
        """Put the files of this model, with its present pooling, into a folder."""
        pooling = self.pooling
        turned: str | bool = False
        if pooling.projection is not None:
            turned = xxh3_64_hexdigest(pooling.projection.tobytes())
        key = key_of(self.model.manifest.id, pooling.mix.tolist(), turned, self.table is None)
        files = self.model.share_files(folder, without=ROLES) | pooling.write(folder, key)
        if self.table:
            files |= self.table.write(folder, key)
        table_dim = self.table.dim if self.table else None
        changes = {"inputs": key, "files": files, "table_dim": table_dim}
        manifest = self.model.manifest.model_copy(update=changes)
        return ModelFolder(folder, manifest).identified()

    def save(self, path: str | Path) -> None:
        """Store the model as a folder that `wordvec.load` and every command accept."""
        with writing(locate(path), ModelManifest) as output:
            saved = self.write(output.folder)
            output.commit(saved.manifest)
        self.model, self._stored = saved, (self.pooling, self.table)
