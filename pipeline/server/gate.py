"""What every HTTP request passes through: the host, origin and token checks, and the clock."""

import time
from collections.abc import Callable, Sequence

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from prometheus_client import Histogram
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...schemas.errors import DeniedError, MuluError
from .auth import Authenticator
from .errors import error_response
from .identity import BoundCatalog, Identity
from .public_errors import public_message
from .web import sign_in
from .web.templating import content_policy, cookie_name, is_for_a_person, page

MCP_PATH = "/mcp"
HEALTH_PATH = "/health"
# A route may set its own value of any of these.
_HEADERS = {
    b"content-security-policy": content_policy().encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    # Back and the cache would otherwise show a page to whoever signs in next.
    b"cache-control": b"no-store",
}
_STATIC_HEADERS = _HEADERS | {b"cache-control": b"private, no-cache"}


def host_in_url(host: str) -> str:
    """Put an IPv6 address in brackets."""
    return f"[{host.strip('[]')}]" if host.count(":") > 1 else host


def allowed_names(names: Sequence[str]) -> TransportSecuritySettings:
    """Allow only these Hosts and Origins. Another may be a web page that points its name here."""
    names = ["127.0.0.1", "localhost", "::1", *names]
    hosts = [host_in_url(name) + port for name in names for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


class Gate:
    """Middleware that refuses strangers, binds the caller, adds headers and times each request."""

    def __init__(
        self,
        routes: ASGIApp,
        bind: Callable[[Identity], BoundCatalog],
        authenticator: Authenticator,
        purpose: str | None,
        names: Sequence[str],
        request_times: Histogram,
    ) -> None:
        self._routes, self._authenticator, self._purpose = routes, authenticator, purpose
        self._bind = bind
        self._host_check = TransportSecurityMiddleware(allowed_names(names))
        self._request_times = request_times

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._routes(scope, receive, send)
            return
        started, status = time.perf_counter(), 500
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if scope["path"] != MCP_PATH:
                    own = dict(message["headers"])
                    usual = _STATIC_HEADERS if is_static else _HEADERS
                    added = [header for header in usual.items() if header[0] not in own]
                    message["headers"] = [*message["headers"], *added]
            await send(message)

        request = Request(scope)
        refusal = await self._host_check.validate_request(request) or self._identify(request)
        try:
            await (refusal or self._routes)(scope, receive, send_with_headers)
        finally:
            # Never the path as it was asked for: that may name a record, and has no bound.
            route = getattr(scope.get("route"), "path", "other")
            self._request_times.labels(route, status).observe(time.perf_counter() - started)

    def _identify(self, request: Request) -> Response | None:
        """Give the request the catalog as its caller may use it, or return the refusal."""
        path, authorization = request.scope["path"], request.headers.get("authorization")
        request.state.authenticator = self._authenticator
        if path == HEALTH_PATH or path in sign_in.PUBLIC_PATHS:
            return None
        # A browser may send the cookie at another page's bidding, so it is good only for reading.
        only_reads = request.method == "GET" and path.rstrip("/") != MCP_PATH
        cookie = request.cookies.get(cookie_name(request)) if only_reads else None
        try:
            # This reads two small files, which is quicker than handing it to a thread.
            scope = sign_in.cookie_scope(request) if cookie else ""
            caller = self._authenticator.identify(authorization, cookie, scope)
        except DeniedError as error:
            return sign_in.form(request) if is_for_a_person(request) else error_response(error, 401)
        except MuluError as error:
            if is_for_a_person(request):
                return page(request, "unavailable.html", 503, cause=public_message(error))
            return error_response(error, 503)
        purpose = self._purpose or request.headers.get("mulu-purpose")
        request.state.catalog = self._bind(Identity(caller, purpose))
        return None
