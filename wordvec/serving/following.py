"""Following a vectors folder from generation to generation."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wordvec.search.searcher import Searcher
from wordvec.shown import say

_LOOK_SECONDS = 1


class Follower:
    """A request takes `searcher` once, so its query vector and its rows are of one model."""

    def __init__(self, searcher: Searcher) -> None:
        self.searcher = _warmed(searcher)
        self.fault: str | None = None
        """Why the folder could not be read when it was last tried."""

    @contextmanager
    def following(self) -> Iterator[None]:
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(_LOOK_SECONDS):
                self.look()

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def look(self) -> None:
        try:
            fresh = self.searcher.refreshed()
            if fresh is not self.searcher:
                self.searcher = _warmed(fresh)
                say(f"serve: now serving {describe(fresh)}")
            self.fault = None
        except Exception as error:  # whatever it is, the loaded generation can still answer
            if (fault := str(error) or repr(error)) != self.fault:
                say(f"serve: still serving {describe(self.searcher)}; {fault}")
            self.fault = fault


def _warmed(searcher: Searcher) -> Searcher:
    """A first search brings the rows into memory, so that no user waits for that."""
    searcher.search(" ".join(searcher.model.pooling.words.top(size=1).words))
    return searcher


def describe(searcher: Searcher) -> str:
    manifest = searcher.collection.manifest
    return f"generation {manifest.generation}, {manifest.counts.documents:,} documents"
