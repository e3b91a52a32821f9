"""The search page, and its results alone, which are fetched as the reader types."""

from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from starlette.responses import PlainTextResponse

from ....schemas.errors import UsageError
from ....schemas.hits import SearchReply
from ....schemas.limits import MAX_K
from ....schemas.replies import Listing
from ..identity import BoundCatalog
from ..requests import catalog_of, revision_of
from .marking import how_found
from .search_state import AGES, SearchState
from .templating import page

# In the order in which they are shown.
_FACETS = ("kind", "lang", "source", "tag")
_LISTED_VALUES = 1_000

router = APIRouter()


class Facet(NamedTuple):
    """A filter's commonest values with their numbers of records, and how many others it has."""

    counts: list[tuple[str, int]]
    unlisted: int


@router.get("/")
def search_page(request: Request) -> Response:
    """Give the whole page."""
    revision, found = revision_of(request), _search_results(request, is_whole=True)
    facets = _facets(catalog_of(request), found["state"], found["reply"])
    return page(request, "search.html", revision=revision, facets=facets, ages=AGES, **found)


@router.get("/results")
def results(request: Request) -> Response:
    """Give the results alone. Counting facets takes longer, so it waits for a pause in typing."""
    return page(request, "results.html", **_search_results(request, is_whole=False))


@router.get("/revision")
def latest_revision(request: Request) -> Response:
    """Give a mark of what the caller may see. An open page asks for it to stay fresh."""
    return PlainTextResponse(revision_of(request))


def _search_results(request: Request, is_whole: bool) -> dict[str, Any]:
    """Search, or with no query list the records, and return what the templates need."""
    state, catalog = SearchState.from_url(request.query_params), catalog_of(request)
    query, filters = state.query, state.filters()
    orders = ("relevance", "updated", "title") if query else ("updated", "title")
    sort = state.sort if state.sort in orders else orders[0]
    is_home = not (query or filters) and sort == "updated"
    # One more tells whether there are more. It takes a deeper look, which a keystroke is spared.
    k = min(state.k + is_whole, MAX_K)
    reply: SearchReply | Listing
    # The records that this order shows, and those that the query and the filters match.
    kept = matched = 0
    try:
        if not query:
            reply = catalog.list(k, sort=sort, **filters)
        else:
            is_sorted = sort != "relevance"
            # The whole page is asked for at a pause in typing, so no single keystroke is logged.
            log = is_whole and "mulu-refresh" not in request.headers
            search = partial(catalog.search, query, k, sort=sort, explain=True, log=log)
            reply = search(facets=is_whole or is_sorted, **filters)
            if is_sorted:
                kept, matched = (
                    reply.total or 0,
                    _total_and_facets(catalog, query, filters).total or 0,
                )
        # A list of tools has one date, so a single change to it would crowd out every page.
        if is_home and (recent := catalog.list(k, kind="page", until="today")).total:
            reply.hits, kept, matched = recent.hits, recent.total, reply.total or 0
    except UsageError as error:  # such as `kind:pa`, on the way to `kind:page`
        reply = Listing([], 0, {}, [str(error)])
    substitutions = reply.substitutions if isinstance(reply, SearchReply) and reply.hits else {}
    return {
        "state": state,
        "query": query,
        "is_home": is_home,
        "orders": orders,
        "sort": sort,
        "reply": reply,
        "hits": [(hit, how_found(hit, query, substitutions)) for hit in reply.hits[: state.k]],
        "substitutions": substitutions,
        "has_more": len(reply.hits) == k and state.k < MAX_K,
        "matched": matched,
        "left_out": max(matched - kept, 0),
        "from_broken_link": "broken" in request.query_params,
    }


def _total_and_facets(
    catalog: BoundCatalog, query: str, filters: dict[str, Any], sort: str = "relevance"
) -> SearchReply | Listing:
    """Return a reply for its total and its facets."""
    if query:
        return catalog.search(query, 1, sort=sort, facets=True, log=False, **filters)
    return catalog.list(1, **filters)


def _facets(
    catalog: BoundCatalog, state: SearchState, reply: SearchReply | Listing
) -> dict[str, Facet]:
    """Count each filter's values.

    A second kind, language or source widens the search, so those are counted without their own
    filter. A second tag narrows it.
    """
    facets, filters = {}, state.filters()
    sort = state.sort if state.sort in ("updated", "title") else "relevance"
    for name in _FACETS if reply.facets else ():
        counted = reply
        if name in filters and name != "tag":
            others = {other: value for other, value in filters.items() if other != name}
            counted = _total_and_facets(catalog, state.query, others, sort)
        counts = list((counted.facets or {}).get(name, {}).items())
        listed = counts[:_LISTED_VALUES]
        if name == "tag":
            written = catalog.tag_names([tag for tag, _ in listed])
            listed = [(written[tag], count) for tag, count in listed]
        facets[name] = Facet(listed, len(counts) - len(listed))
    return facets
