"""The SDK's streams over Streamable HTTP or HTTP+SSE, with a bound on the size of a reply."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._per_request_error import PerRequestError

from ...schemas.errors import InputError
from ...schemas.runs import Cost
from ...schemas.server import ServerConfig
from .credentials import is_loopback, tls_context, without_secrets
from .http import Limits, StatusError, bound_body, pause_after

_GOODBYE_S = 2


class RequestFailed(InputError, PerRequestError):
    """One request failed. The SDK raises this for that request alone, and stays connected."""


class LoginFailed(RequestFailed):
    """The stored login did not serve for one request, so the server has not acted on it."""


class HttpStatusError(StatusError, RequestFailed):
    """The server answered one request with an error status."""


class HttpClient(httpx2.AsyncClient):
    """The client for one connection. It keeps what the SDK drops: why a request failed."""

    def __init__(self, server: ServerConfig, max_bytes: int, cost: Cost | None) -> None:
        """With `cost`, which counts them, a request that may pass later is sent again."""
        super().__init__(
            headers={"User-Agent": "mulu", **dict(server.headers), "Accept-Encoding": "identity"},
            timeout=None,
            verify=tls_context(server.verify, server.client_cert),
            trust_env=not is_loopback(urlsplit(server.url).hostname or ""),
            event_hooks={"request": [self._note_token], "response": [self._inspect]},
        )
        if server.login:
            from .oauth import user_auth  # only a server with a login pays for the import

            self.auth = user_auth(server)
        self._secrets = set(server.secrets)
        self._server, self._max_bytes, self._cost = server, max_bytes, cost
        self._is_sse = False
        # Of the latest message that was posted. Only the handshake, which runs alone, may read it.
        self.status = 200

    @asynccontextmanager
    async def streams(self, sse: bool) -> AsyncIterator[Any]:
        """Connect, and give the SDK's two streams."""
        url, bound = self._server.url, self._max_bytes
        self._is_sse = sse
        if sse:
            older = sse_client(url, httpx_client_factory=lambda **_: self, max_sse_event_size=bound)  # type: ignore[arg-type]
            async with older as streams:
                yield streams
        else:
            transport = streamable_http_client(
                url, http_client=self, max_sse_event_size=bound, keep_open_on_network_error=True
            )
            async with self, transport as streams:
                yield streams

    def without_secrets(self, value: Any) -> Any:
        """Return JSON or text with the server's credentials blanked out, as it may repeat them."""
        return without_secrets(value, self._secrets)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send a request. If a posted message fails, the connection stays open for the others.

        The status is judged here, after `auth` has had its chance to answer a 401.
        """
        if request.method == "DELETE":  # a courtesy, which is not worth a wait
            with anyio.fail_after(_GOODBYE_S):
                return await self._authorized(request, **options)
        if request.method != "POST":
            return await self._authorized(request, **options)
        try:
            response = await self._post(request, **options)
        except httpx2.RequestError as error:
            raise RequestFailed("the connection failed") from error
        self.status = response.status_code
        # Over Streamable HTTP, the SDK reads a JSON-RPC error from the body of a 400.
        is_json = response.headers.get("content-type", "").startswith("application/json")
        if response.is_error and (self._is_sse or self.status != 400 or not is_json):
            await response.aclose()
            raise HttpStatusError(response)
        return response

    async def _post(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Post a message, again if that is allowed and may help."""
        limits = Limits()
        for attempt in range(limits.attempts - 1):
            if self._cost is None:
                break
            pause: float | None = limits.pause_s * 2**attempt
            try:
                response = await self._authorized(request, **options)
            except httpx2.TransportError:
                pass
            else:
                pause = pause_after(response.status_code, response.headers, pause or 0)
                if pause is None or pause >= self._server.list_timeout_s:
                    return response
                await response.aclose()
            self._cost.requests += 1
            self._cost.failed_requests += 1
            await anyio.sleep(pause or 0)
        return await self._authorized(request, **options)

    async def _authorized(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send a request with the server's credentials. If they do not serve, say what to do."""
        server = self._server
        if server.login:
            from mcp.client.oauth import OAuthError

            from .oauth import explained

            try:
                return await super().send(request, **options)
            except OAuthError as error:
                reason = await explained(server, error)
                raise LoginFailed(str(reason), remedy=reason.remedy) from None
        response = await super().send(request, **options)
        if response.status_code != 401:
            return response
        self.status = 401
        await response.aclose()
        if server.has_own_token:
            raise HttpStatusError(response, "it refuses its token", "Give it a valid token")
        remedy = f"Run `{server.command_line('login')}`, or give it a token in a header"
        raise HttpStatusError(response, "it needs an OAuth login or a token", remedy)

    async def _note_token(self, request: httpx2.Request) -> None:
        if self._server.login:
            self._secrets.add(request.headers.get("authorization", ""))

    async def _inspect(self, response: httpx2.Response) -> None:
        """Bound a reply's body. The SDK bounds each event of a stream."""
        is_events = response.headers.get("content-type", "").startswith("text/event-stream")
        bound_body(response, None if is_events else self._max_bytes, RequestFailed)
