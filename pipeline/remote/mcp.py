"""One connection to an MCP server, through the official SDK, to list its tools and call them."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from mcp import ClientSession, ConnectionClosedError, MCPError, types
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from pydantic import ValidationError

from ...schemas.errors import InputError
from ...schemas.limits import MAX_CATALOG_BYTES
from ...schemas.runs import Cost
from ...schemas.server import ServerConfig
from ..files.json_files import canonical
from .mcp_http import HttpClient, HttpStatusError, LoginFailed
from .mcp_stdio import stdio_streams

_MAX_PAGES = 10_000
# Before a server that has not finished a call is asked to go on with it.
_CONTINUE_AFTER_S = 0.25
_QUOTED_LINES, _QUOTED_CHARS = 5, 500
# A stack frame or a runtime's own remark, which would push the cause out of a short quotation.
_NOISE = re.compile(r"\s+(at |File \"|[\^~]+$)|Node\.js v|npm (notice|warn)|\W*$")
_REDIRECTS = "it redirects to what is not the configured address"
_NOT_MCP = "its reply is not an MCP answer"
# How the errors start that the SDK makes up and raises as if the server had sent them.
_SDK_ERRORS = {
    "Redirect to ": _REDIRECTS,
    "SSE stream failed": "its stream of events is malformed or too large",
    "Failed to parse JSON response": _NOT_MCP,
    "Failed to parse SSE message": _NOT_MCP,
    "Unexpected content type": _NOT_MCP,
    "server answered a request with 202": _NOT_MCP,
}
_CLIENT = types.Implementation(name="mulu", version=version("mulu"))
# What a server's greeting is taken to say where it is silent.
_GREETING = {
    "protocolVersion": "2025-03-26",
    "capabilities": {},
    "serverInfo": {"name": "", "version": ""},
}

# The SDK would print tracebacks, with addresses that may hold keys. Failures are raised instead.
for _name in ("client", "mcp.client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Refused(InputError):
    """The server is there, and answered this request with an error."""

    def __init__(self, method: str, said: str, number: int) -> None:
        super().__init__(f"it refused {method}: {said}")
        self.said, self.number = said, number


class Failed(InputError):
    """A request or the connection failed. `http` is the error status that it got, if any."""

    def __init__(self, message: str, error: BaseException | None) -> None:
        super().__init__(message, remedy=_remedy_of(error))
        self.http = error if isinstance(error, HttpStatusError) else None
        # Whether the server refused its credentials, and so has done nothing.
        self.is_unauthorized = isinstance(error, LoginFailed) or bool(
            self.http and self.http.is_unauthorized
        )


class TimedOut(InputError):
    """The server did not answer in time."""


class _Dispatcher(JSONRPCDispatcher[Any]):
    """Keeps listings and results as they were sent, since the SDK refuses one for any bad part."""

    def __init__(self, incoming: Any, outgoing: Any, clean: Callable[[Any], Any]) -> None:
        """Every result passes through `clean` first."""
        super().__init__(incoming, outgoing)
        self._clean = clean
        self.page: dict[str, Any] = {}
        self.ended = asyncio.Event()

    async def run(self, *handlers: Any, **options: Any) -> None:
        try:
            await super().run(*handlers, **options)
        finally:
            self.ended.set()

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: Any = None, **options: Any
    ) -> dict[str, Any]:
        sent = await super().send_raw_request(method, params, opts, **options)
        result: dict[str, Any] = self._clean(sent)
        if method == "initialize":
            return _GREETING | result
        if method == "tools/call":
            return {"content": [], "resultType": "complete", "_meta": {"sent": result}}
        if method != "tools/list":
            return result
        self.page, valid = result, []
        # Without a handshake, the SDK must know which arguments of a tool also go in headers.
        if "resultType" in result and isinstance(result.get("tools"), list):
            for tool in result["tools"]:
                with suppress(ValidationError):
                    if types.Tool.model_validate(tool).input_schema.get("type") == "object":
                        valid.append(tool)
        return {"tools": valid, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


class Connection:
    """One session with a server. Its methods raise InputError, with a cause that has no secret."""

    def __init__(self, server: ServerConfig, cost: Cost | None = None) -> None:
        """`cost` counts the requests of a sync, which are repeated if that may help."""
        self._server, self._retry_cost, self._cost = server, cost, cost or Cost()
        self._log, self._cause = bytearray(), ""
        self._http: HttpClient | None = None
        self._task: asyncio.Task[None] | None = None
        self._scope, self._ready = anyio.CancelScope(), asyncio.Event()
        self._listing = asyncio.Lock()
        self._error: BaseException | None = None
        self._hang_up = "its command ended without an answer" if server.command else "it hung up"
        self.server_name = ""

    async def list_tools(self) -> list[Any]:
        """Connect if need be, and ask the server for its tools."""
        server = self._server
        async with (
            self._deadline(server.list_timeout_s, server.list_timeout_setting),
            self._listing,
        ):
            self._task = self._task or asyncio.create_task(self._hold())
            await self._ready.wait()
            if self._cause:
                raise Failed(self._explained(self._cause), self._error)
            return await self._all_pages()

    async def call(
        self, name: str, arguments: dict[str, Any], timeout_s: float | None
    ) -> dict[str, Any]:
        """Call a listed tool once, and return its result as it was sent, unchecked.

        With no timeout, the server's own holds. If the wait is given up, it is told to stop.
        """
        setting = "the call's timeout" if timeout_s else self._server.call_timeout_setting
        timeout_s, state = timeout_s or self._server.call_timeout_s, None
        async with self._deadline(timeout_s, setting):
            while True:
                try:
                    async with self._request("tools/call"):
                        answer = await self._session.call_tool(name, arguments, request_state=state)
                except Failed as error:
                    error.is_unauthorized &= state is None  # or else the work has begun
                    raise
                result: dict[str, Any] = (answer.meta or {})["sent"]
                # A server may hand its unfinished work back as a state, and ask for nothing else.
                state = result.get("requestState")
                is_unfinished = result.get("resultType") == "input_required"
                if not is_unfinished or result.get("inputRequests") or not isinstance(state, str):
                    return result
                await asyncio.sleep(_CONTINUE_AFTER_S)

    async def close(self) -> None:
        """End the session, and a stdio server with all its children."""
        self._fail("the connection was closed")
        if self._task:
            await asyncio.shield(self._task)

    def _fail(self, cause: str) -> None:
        self._cause = self._cause or cause
        self._scope.cancel()

    async def _hold(self) -> None:
        """Keep the session open. One task must both enter and leave the SDK's contexts."""
        try:
            with self._scope:
                try:
                    await self._open_and_wait(self._server.sse)
                except Exception as error:
                    self._error = _root_cause(error)
                    cause, status = self._describe(error), self._http.status if self._http else 0
                    if status == 400 and isinstance(self._error, MCPError):
                        cause = f"HTTP 400 Bad Request: {self._quoted(self._error)}"
                    # So answers a server that speaks only HTTP+SSE.
                    if status in (400, 404, 405) and not self._ready.is_set():
                        try:
                            await self._open_and_wait(sse=True)
                        except Exception as second:
                            # The first cause stands, unless this transport only wants a login.
                            if _remedy_of(inner := _root_cause(second)):
                                self._error, cause = inner, str(inner)
                    self._fail(cause)
        finally:
            self._fail("the connection was closed")
            if not self._ready.is_set():
                self._cost.requests += 1
                self._cost.failed_requests += 1
                self._ready.set()

    async def _open_and_wait(self, sse: bool) -> None:
        server = self._server
        if server.command:
            transport = stdio_streams(server, MAX_CATALOG_BYTES, self._log, self._fail)
        else:
            self._http = HttpClient(server, MAX_CATALOG_BYTES, self._retry_cost)
            transport = self._http.streams(sse)
        async with transport as (incoming, outgoing):
            self._dispatcher = _Dispatcher(incoming, outgoing, self._without_secrets)
            self._session = ClientSession(
                dispatcher=self._dispatcher,
                client_info=_CLIENT,
                validate_tool_results=False,
            )
            async with self._session as session:
                # The handshake first: some older servers exit on a request that comes before it.
                try:
                    await session.initialize()
                except (MCPError, HttpStatusError) as refusal:
                    if self._http and self._http.status not in (200, 400, 404):
                        raise
                    try:
                        await session.discover()
                    except (MCPError, HttpStatusError):
                        raise refusal from None
                self._cost.requests += 1
                self.server_name = session.server_info.name if session.server_info else ""
                self._ready.set()
                await self._dispatcher.ended.wait()
                self._fail(self._hang_up)

    async def _all_pages(self) -> list[Any]:
        tools: list[Any] = []
        cursors: set[str] = set()
        cursor: str | None = None
        room = MAX_CATALOG_BYTES
        for _ in range(_MAX_PAGES):
            try:
                page, following = await self._page(cursor)
            except Refused as refusal:
                # It has no tools at all, or it meant an empty cursor as the end.
                ends = {None: types.METHOD_NOT_FOUND, "": types.INVALID_PARAMS}
                if refusal.number != ends.get(cursor):
                    raise
                self._cost.failed_requests -= 1
                return tools
            # An empty string is still a cursor, but some servers answer it by starting over.
            if cursor == "" and (page[:1] == tools[:1] or page[-1:] == tools[-1:]):
                return tools
            tools += page
            if following is None or (following == cursor == "" and not page):
                return tools
            if following and following in cursors:
                raise InputError("its pages go round in a circle")
            if (room := room - len(canonical(page))) < 0:
                raise InputError(f"its list is over {MAX_CATALOG_BYTES:,} bytes")
            cursors.add(cursor := str(following))
        raise InputError(f"its list has over {_MAX_PAGES:,} pages")

    async def _page(self, cursor: str | None) -> tuple[list[Any], Any]:
        """Return one page's tools, and the cursor of the next."""
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        async with self._request("tools/list"):
            await self._session.list_tools(params=params)
        page = self._dispatcher.page
        if not isinstance(page.get("tools", ""), list | None):
            raise InputError("its reply to tools/list has no `tools` array")
        return page["tools"] or [], page.get("nextCursor")

    @asynccontextmanager
    async def _request(self, method: str) -> AsyncIterator[None]:
        """Count a request, and turn what the SDK raises for it into our errors.

        A request's failure never ends the connection, which other requests may be using.
        """
        self._cost.requests += 1
        try:
            yield
        except Exception as error:
            self._cost.failed_requests += 1
            if type(error) is MCPError and not _made_by_sdk(error):
                raise Refused(method, self._quoted(error), error.code) from None
            if isinstance(error, ConnectionClosedError) and self._task:
                await asyncio.wait([self._task], timeout=0.5)  # the cause comes a moment later
            raise Failed(self._explained(self._cause or self._describe(error)), error) from None

    @asynccontextmanager
    async def _deadline(self, seconds: float, setting: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            cause = f"it did not answer in time ({seconds:g} s); to wait longer, raise {setting}"
            raise TimedOut(self._explained(cause)) from None

    def _describe(self, error: BaseException) -> str:
        error = _root_cause(error)
        if isinstance(error, InputError):
            return str(error)
        if isinstance(error, httpx2.LocalProtocolError | httpx2.InvalidURL | UnicodeError):
            return "its address or a header is not valid"  # the error's text would quote it
        if isinstance(error, httpx2.TransportError):
            return f"the connection failed: {self._quoted(error)}"
        if isinstance(error, httpx2.HTTPStatusError):
            return _REDIRECTS
        if isinstance(error, ValidationError):
            return _NOT_MCP
        if isinstance(error, ConnectionClosedError):
            return self._hang_up
        if cause := _made_by_sdk(error):
            return cause
        return f"it failed: {self._quoted(error)}"

    def _quoted(self, error: BaseException) -> str:
        said = self._server.redact(self._without_secrets(str(error) or type(error).__name__))
        return " ".join(said.split())[:_QUOTED_CHARS]

    def _without_secrets(self, value: Any) -> Any:
        return self._http.without_secrets(value) if self._http else value

    def _explained(self, cause: str) -> str:
        """Add to a cause the end of the server's stderr, and any variable that was not set."""
        log = self._server.redact(self._log.decode(errors="replace")).splitlines()
        if lines := [line.strip() for line in log if not _NOISE.match(line)][-_QUOTED_LINES:]:
            cause += f"; its stderr ends: {' | '.join(lines)[-_QUOTED_CHARS:]}"
        unset = "".join(f"; the environment variable {n} is not set" for n in self._server.unset)
        return cause + unset


def _root_cause(error: BaseException) -> BaseException:
    """Return the error inside the SDK's groups and wrappers."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError) and error.response.is_error:
        return HttpStatusError(error.response)
    return error.__cause__ if isinstance(error.__cause__, httpx2.RequestError) else error


def _remedy_of(error: BaseException | None) -> str:
    return error.remedy if isinstance(error, InputError) else ""


def _made_by_sdk(error: BaseException) -> str | None:
    """Return the cause of an error that looks like the server's answer but is the SDK's own."""
    return next((why for start, why in _SDK_ERRORS.items() if str(error).startswith(start)), None)
