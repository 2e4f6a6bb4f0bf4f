"""The service's routes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, FastAPI, Query
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.trustedhost import TrustedHostMiddleware

from wordvec.errors import UserError
from wordvec.search.searcher import Searcher
from wordvec.search.settings import where_of
from wordvec.serving.embeddings import EmbeddingsReply, EmbeddingsRequest, embeddings
from wordvec.serving.following import Follower
from wordvec.serving.guards import BrowserRules, token_check, word_refusals
from wordvec.serving.replies import About, FoundDocument, Health, Refusal, SearchReply

T = TypeVar("T")

LARGEST_BODY = 2 << 20
_PAGE = Path(__file__).with_name("page")


class SearchRequest(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    q: str | None = Field(None, max_length=2000)
    """The query."""
    like: str | None = None
    """In place of a query: the id of a document to find more like."""
    top: int = Field(10, ge=1, le=1000)
    where: list[str] = Field([], max_length=100)
    """`COLUMN=VALUE`. Several values of one column are alternatives."""
    hybrid: bool = True
    """Fuse the cosines with BM25."""
    complete: bool = False
    """The last word may be unfinished."""
    text: bool = True
    """Whether `columns` has the whole kept text."""


def _search(request: SearchRequest, link_prefix: str | None, searcher: Searcher) -> SearchReply:
    top, where = request.top, where_of(request.where)
    if request.q is not None and request.like is None:
        options = {"hybrid": request.hybrid, "complete": request.complete}
        hits = searcher.search(request.q, top, where=where, **options)
    elif request.like is not None and request.q is None:
        hits = searcher.more_like(request.like, top, where=where)
    else:
        raise UserError("give either q or like.")
    without = None if request.text else hits.text_column
    return SearchReply(
        hits=[FoundDocument.of(hit, link_prefix, without) for hit in hits],
        searched=hits.searched,
        generation=searcher.collection.manifest.generation,
    )


def _about(searcher: Searcher) -> About:
    manifest = searcher.collection.manifest
    return About(
        generation=manifest.generation,
        documents=manifest.counts.documents,
        model=manifest.space.model_id,
        dim=manifest.space.dim,
        unit=manifest.space.unit,
        text_column=searcher.text_column,
        filters=searcher.filters,
    )


def _data_routes(follower: Follower, link_prefix: str | None) -> APIRouter:
    """Those that tell anything about the documents or the model."""
    routes = APIRouter(responses={"4XX": {"model": Refusal}})
    cores = CapacityLimiter(max(2, os.cpu_count() or 1))  # more at once would only slow each one

    async def in_turn(work: Callable[[Searcher], T]) -> T:
        return await to_thread.run_sync(lambda: work(follower.searcher), limiter=cores)

    @routes.get("/search")
    async def search(request: Annotated[SearchRequest, Query()]) -> SearchReply:
        """The best documents for a query, or those most like one document."""
        return await in_turn(lambda searcher: _search(request, link_prefix, searcher))

    @routes.post("/v1/embeddings")
    async def embed(request: EmbeddingsRequest) -> EmbeddingsReply:
        """Vectors from the model that made the rows, in OpenAI's form."""
        return await in_turn(lambda searcher: embeddings(request, searcher.model))

    @routes.get("/about")
    async def about() -> About:
        """The collection that is served, and what it can be filtered by."""
        return await in_turn(_about)

    return routes


def make_app(
    follower: Follower, *, token: str | None, hosts: Sequence[str], link_prefix: str | None
) -> FastAPI:
    """Without a token, a request must be addressed to one of `hosts`.

    That keeps out a web page which points its own name at this machine.
    """
    app = FastAPIOffline(title="wordvec", version="1", redoc_url=None, max_body_size=LARGEST_BODY)
    app.add_middleware(BrowserRules)
    if token is None:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    word_refusals(app)
    checks = [] if token is None else [Depends(token_check(token))]
    app.include_router(_data_routes(follower, link_prefix), dependencies=checks)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/health")
    async def health() -> Health:
        """It needs no token."""
        generation = follower.searcher.collection.manifest.generation
        return Health(generation=generation, current=follower.fault is None)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    return app
