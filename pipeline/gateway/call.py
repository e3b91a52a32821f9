"""A call from top to bottom: permit it, check it, send it to its target, and log it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import Any, Protocol

from ...schemas.calls import CallRequest, CallResult
from ...schemas.errors import (
    AmbiguousError,
    CallTimeoutError,
    DeniedError,
    NoPolicyError,
    UsageError,
    WriteError,
)
from ...schemas.record import Record
from ...schemas.settings import Settings
from ..access.endpoints import check_callable
from ..files.expiring import delete_expired
from ..remote.loop import BackgroundLoop
from ..search.links.callees import id_to_call
from ..search.searcher import Searcher
from .arguments import parse_arguments
from .call_log import LogEntry
from .mcp_tools import McpTools

# After a longer wait for a server, the permission is checked again.
_PERMISSION_HOLDS_S = 0.1
_OUTCOMES: dict[type[BaseException], str] = {
    DeniedError: "denied",
    NoPolicyError: "denied",
    UsageError: "invalid",
    AmbiguousError: "invalid",
    CallTimeoutError: "timeout",
    asyncio.CancelledError: "cancelled",
}


class Target(Protocol):
    """What a call is sent to, in its own protocol. Its methods are used once, in this order."""

    async def check_arguments(self, record: Record, arguments: dict[str, Any]) -> None:
        """Raise UsageError unless the record takes these arguments. Nothing is contacted."""

    async def check_unchanged(self, record: Record) -> None:
        """Raise DeniedError unless the target now describes itself as it was indexed."""

    async def call(
        self, record: Record, arguments: dict[str, Any], timeout_s: float | None
    ) -> CallResult:
        """Send the call once. With no timeout, the target's own holds. Raises CallError."""


class Gateway:
    """Makes calls in an event loop of its own, and keeps the connections open between them."""

    def __init__(self) -> None:
        self.loop, self._tools = BackgroundLoop(), McpTools()
        self._calls: set[asyncio.Task[Any]] = set()

    def close(self) -> None:
        """Cancel any calls, and end every server that was started."""
        try:
            self.loop.run(self._close())
        finally:
            self.loop.close()

    async def _close(self) -> None:
        """Let each call finish cancelling, which may take a last request to an agent."""
        for task in self._calls:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._tools.close()

    async def call(
        self, request: CallRequest, settings: Settings, open_searcher: Callable[[], Searcher]
    ) -> CallResult:
        """Make one call, and log the attempt however it ends. This must run in `loop`."""
        entry, outcome = LogEntry(settings, request), "failed"
        if task := asyncio.current_task():
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)
        delete_expired(settings.state)
        try:
            result = await self._attempt(request, open_searcher, entry)
            outcome = (
                "tool_error" if result.is_error else "timeout" if result.is_unfinished else "ok"
            )
            return result
        except BaseException as error:
            outcome = _OUTCOMES.get(type(error), "failed")
            raise
        finally:
            with suppress(WriteError):  # a call that was sent is on record already
                entry.write(outcome)

    async def _attempt(
        self, request: CallRequest, open_searcher: Callable[[], Searcher], entry: LogEntry
    ) -> CallResult:
        searcher = open_searcher()
        record = permitted_record(searcher, request)
        entry.id, entry.digest = record.id, record.digest
        permitted = time.monotonic()
        check_callable(searcher.settings, record)
        if request.timeout is not None and not request.timeout > 0:
            raise UsageError(f"The timeout is {request.timeout}. Give a number of seconds above 0.")
        arguments = parse_arguments(request.arguments)
        async with self._target(searcher.settings, record, request.caller) as target:
            await target.check_arguments(record, arguments)
            await target.check_unchanged(record)
            if time.monotonic() - permitted > _PERMISSION_HOLDS_S:
                open_searcher().invocable(record.id, record.digest)
            entry.write("unfinished")
            return await target.call(record, arguments, request.timeout)

    @asynccontextmanager
    async def _target(
        self, settings: Settings, record: Record, caller: str | None
    ) -> AsyncIterator[Target]:
        if record.kind == "tool":
            async with self._tools.target(settings, caller) as target:
                yield target
        else:
            await asyncio.to_thread(import_module, "a2a.client")  # other calls go on meanwhile
            from .a2a_agents import A2aAgent

            yield A2aAgent(settings, caller)


def permitted_record(searcher: Searcher, request: CallRequest) -> Record:
    """Return the record that a request names, if the policy grants `invoke` on it now."""
    if not searcher.access.restricted:
        raise NoPolicyError
    return searcher.invocable(id_to_call(searcher, request.id), request.digest)
