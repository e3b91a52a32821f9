"""The search page, and the two parts of it that are fetched as the reader types."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import PlainTextResponse

from ....schemas.errors import UsageError
from ....schemas.hits import SearchReply
from ....schemas.replies import Listing
from ..requests import catalog_of, revision_of
from .search_state import SearchState
from .templating import page

router = APIRouter()


@router.get("/")
def search_page(request: Request) -> Response:
    """Give the whole page."""
    revision = revision_of(request)
    return page(request, "search.html", revision=revision, **_found(request, facets=True))


@router.get("/results")
def results(request: Request) -> Response:
    """Give the results alone. Counting facets takes longer, so it waits for a pause in typing."""
    return page(request, "results.html", **_found(request, facets=False))


@router.get("/facets")
def facets(request: Request) -> Response:
    """Give the facets alone."""
    return page(request, "facets.html", **_found(request, facets=True))


@router.get("/revision")
def latest_revision(request: Request) -> Response:
    """Give a mark of what the caller may see. An open page asks for it to stay fresh."""
    return PlainTextResponse(revision_of(request))


def _found(request: Request, facets: bool) -> dict[str, Any]:
    """Search, or with no query list the newest records, and return what the templates need."""
    state, catalog = SearchState.from_url(request.query_params), catalog_of(request)
    query, filters = state.request()
    orders = ("relevance", "updated", "title") if query else ("updated", "title")
    sort = state.sort if state.sort in orders else orders[0]
    options: dict[str, Any] = filters | {"k": state.k, "sort": sort}
    reply: SearchReply | Listing
    try:
        if query:
            # Facets are asked for at a pause in typing, so no single keystroke is logged.
            reply = catalog.search(query, facets=facets, log=facets, **options)
        else:
            reply = catalog.list(**options)
            # A list of tools has one date, so a single change to it would crowd out every page.
            if not filters and 0 < reply.facets.get("kind", {}).get("page", 0) < reply.total:
                reply.hits = catalog.list(kind="page", **options).hits
    except UsageError as error:  # such as `kind:pa`, on the way to `kind:page`
        reply = Listing([], 0, {}, [str(error)])
    return {
        "state": state,
        "query": query,
        "filtered": bool(filters),
        "orders": orders,
        "sort": sort,
        "reply": reply,
        "from_broken_link": "broken" in request.query_params,
    }
