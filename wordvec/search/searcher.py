"""Searching a collection from Python. The command and the service do it through this class."""

from functools import cached_property
from pathlib import Path

import numpy as np

from wordvec.arguments import one_string
from wordvec.collection.collection import Collection
from wordvec.errors import DamagedError, UserError
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.nearest.contest import Ranked
from wordvec.search.filters import Where, allowed_rows, choices_of
from wordvec.search.hits import TITLE, Hit, Hits
from wordvec.search.loading import Downloads, load_rows
from wordvec.search.ranking import Ranker
from wordvec.search.settings import LONGEST_QUERY, TopSettings
from wordvec.search.snippets import Snippets


class UnknownDocumentError(UserError):
    """The collection has no document with some id."""


class Searcher:
    """One generation of a vectors folder, with its model. Any number of threads can share it."""

    def __init__(self, vectors: str | Path) -> None:
        self._load(Collection.open(vectors), None)

    def refreshed(self) -> "Searcher":
        """A searcher of the folder's current generation. If there is no new one, this one."""
        current = Collection.open(self.collection.folder)
        if current.manifest.history[-1] == self.collection.manifest.history[-1]:
            return self
        fresh = object.__new__(Searcher)
        fresh._load(current, self)
        return fresh

    def search(
        self,
        query: str,
        top: int = 10,
        *,
        where: Where | None = None,
        hybrid: bool = True,
        complete: bool = False,
    ) -> Hits:
        """The best documents among those that `where` lets pass.

        `complete` is for search as you type: the last word may be unfinished.
        """
        if len(one_string(query, "search")) > LONGEST_QUERY:
            raise UserError(f"a query has at most {LONGEST_QUERY:,} characters.")
        top, allowed = _checked(top), allowed_rows(self._rows.columns, where)
        reader = self._ranker.reader
        read = reader.read(reader.completed(query) if complete else query)
        return self._hits(self._ranker.rank(read, top, hybrid=hybrid, allowed=allowed), read.text)

    def more_like(self, id: str, top: int = 10, *, where: Where | None = None) -> Hits:
        """The other documents whose vectors are nearest to those of one."""
        top, allowed = _checked(top), allowed_rows(self._rows.columns, where)
        own = allowed_rows(self._rows.columns, {"id": one_string(id, "more_like")})
        if own is None or not own.any():
            raise UnknownDocumentError(f"the collection has no document with the id {id!r}.")
        return self._hits(self._ranker.rank_like(np.flatnonzero(own), top, allowed), "")

    @cached_property
    def filters(self) -> dict[str, list[str]]:
        """The kept columns that have few values, each with those values."""
        names = (
            name
            for name in self.collection.manifest.space.keep
            if name != self.text_column and name.lower() != TITLE
        )
        return {name: found for name in names if (found := choices_of(self._rows.columns[name]))}

    def _load(self, collection: Collection, earlier: "Searcher | None") -> None:
        try:
            self._load_exactly(collection, earlier)
        except DamagedError:
            current = Collection.open(collection.folder)
            if current.manifest == collection.manifest:
                raise
            self._load(current, earlier)  # later commits removed its files meanwhile

    def _load_exactly(self, collection: Collection, earlier: "Searcher | None") -> None:
        self.collection: Collection = collection
        space = collection.manifest.space
        if earlier and earlier.collection.manifest.space.model_id == space.model_id:
            self.model: Embedder = earlier.model
        else:
            self.model = open_embedder(collection.model)
        self._downloads: Downloads
        self._rows, self._downloads = load_rows(collection, earlier._downloads if earlier else {})
        self._ranker = Ranker(self._rows, self.model)
        kept = {name.lower(): name for name in space.keep}
        texts = [kept[name.lower()] for name in space.text_columns if name.lower() in kept]
        self.text_column = texts[-1] if texts else None
        """The kept column that snippets are from."""

    def _hits(self, ranked: Ranked, searched: str) -> Hits:
        rows = list(map(self._rows.values, ranked.rows.tolist()))
        texts = [row[self.text_column] if self.text_column else None for row in rows]
        kind, postings = self.model.model.manifest.terms, self._ranker.postings
        snippets = Snippets(searched, self.model.tokenizer, kind, postings).of(
            ["" if text is None else str(text) for text in texts]
        )
        hits = (
            Hit(row.pop("id"), score, *snippet, row)
            for row, score, snippet in zip(rows, ranked.scores.tolist(), snippets, strict=True)
        )
        return Hits(hits, searched, self.text_column)


def _checked(top: int) -> int:
    return TopSettings.parse({"top": top}).top
