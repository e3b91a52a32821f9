"""The HTTP application: `/mcp`, the JSON API and the web page, behind one gate."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from ...schemas.errors import MuluError, NotFoundError, UsageError
from ..catalog import Catalog
from . import api, metrics
from .auth import Authenticator
from .errors import error_response
from .freshness import fresh_answerer, with_repair
from .gate import HEALTH_PATH, MCP_PATH, Gate, allowed_names
from .identity import BoundCatalog, Identity
from .mcp.calls import call_answerer
from .mcp.replies import Replies
from .mcp.server import ToolCall, build_server
from .mcp.tools import Answerer
from .refresh import Refresher
from .web import health, lint, reading, search, sign_in
from .web.templating import STATIC, error_page, is_for_a_person

_MAX_REQUEST_BYTES = 2**18


def build_app(
    catalog: Catalog,
    replies: Replies,
    refresher: Refresher | None,
    answer: Answerer,
    threads: int,
    authenticator: Authenticator,
    purpose: str | None,
    names: Sequence[str],
) -> ASGIApp:
    """Return the application. Its routes get the catalog from the gate, bound to who asks.

    `threads` calls of `answer` may run at once. `purpose` overrides the one that a request states.
    `names` are those by which clients reach the server, besides loopback's.
    """
    fresh, call = fresh_answerer(refresher, answer), call_answerer(replies)
    # Stateless, so that no session outlives the token that opened it.
    mcp = build_server(fresh, threads, _identity_of, call).streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=_MAX_REQUEST_BYTES,
        transport_security=allowed_names(names),
    )
    site = _build_site(metrics.health_check(catalog))
    site.state.replies, site.state.refresher = replies, refresher
    run = partial(with_repair, refresher)
    bind = partial(BoundCatalog, catalog, ranker=replies.settings.ranker, run=run)

    async def routes(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await mcp(scope, receive, send)
        elif scope["path"].rstrip("/") == MCP_PATH:
            scope["path"] = MCP_PATH  # a redirect would lose a proxy's `https`
            await mcp(scope, receive, send)
        else:
            await site(scope, receive, send)

    return Gate(routes, bind, authenticator, purpose, names, site.state.request_times)


def _build_site(health_check: Callable[[], Response]) -> FastAPI:
    """Return every route but `/mcp`."""
    # FastAPI's own documentation pages are off: they load scripts from a CDN.
    site = FastAPI(
        title="mulu", version=version("mulu"), docs_url=None, redoc_url=None, redirect_slashes=False
    )
    site.state.request_times = metrics.request_times()
    for pages in (search, reading, health, lint, sign_in):
        site.include_router(pages.router, include_in_schema=False)
    site.include_router(api.router)
    site.include_router(metrics.router)
    site.get(HEALTH_PATH)(health_check)
    site.mount("/static", StaticFiles(directory=STATIC))
    for kind in (MuluError, RequestValidationError, HTTPException, Exception):
        site.add_exception_handler(kind, _failure)
    return site


def _failure(request: Request, error: Exception) -> Response:
    """Answer any error in one form: a page for a person, and JSON for a program."""
    status = None
    if isinstance(error, RequestValidationError):
        causes = (f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors())
        error, status = UsageError(f"{'; '.join(causes)}. See /openapi.json."), 422
    elif isinstance(error, HTTPException):
        status, cause = error.status_code, f"{error.detail}. See /openapi.json."
        error = NotFoundError(cause) if status == 404 else UsageError(cause)
    if is_for_a_person(request):
        return error_page(request, error, status)
    return error_response(error, status)


def _identity_of(call: ToolCall) -> Identity:
    assert call.request is not None
    identity: Identity = call.request.state.catalog.identity
    return identity
