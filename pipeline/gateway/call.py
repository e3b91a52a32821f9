"""A call from top to bottom: permit it, check it, send it to its target, and log it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from ...schemas.calls import CallRequest, CallResult
from ...schemas.errors import (
    CallTimeoutError,
    DeniedError,
    NoPolicyError,
    UsageError,
    WriteError,
)
from ...schemas.record import Record
from ...schemas.settings import Settings
from ..remote.loop import BackgroundLoop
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

    def close(self) -> None:
        """Cancel any calls, and end every server that was started."""
        try:
            self.loop.run(self._tools.close())
        finally:
            self.loop.close()

    async def call(
        self, request: CallRequest, settings: Settings, open_searcher: Callable[[], Searcher]
    ) -> CallResult:
        """Make one call, and log the attempt however it ends. This must run in `loop`."""
        entry, outcome = LogEntry(settings, request), "failed"
        try:
            result = await self._attempt(request, open_searcher, entry)
            outcome = "tool_error" if result.is_error else "ok"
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
        if not searcher.access.restricted:
            raise NoPolicyError
        record = searcher.invocable(request.id, request.digest)
        permitted, entry.digest = time.monotonic(), record.digest
        source = searcher.settings.sources[record.source]
        if record.kind != "tool" or source.path:
            raise DeniedError("Denied: only a tool of a live server in mulu.toml can be called.")
        if request.timeout is not None and not request.timeout > 0:
            raise UsageError(f"The timeout is {request.timeout}. Give a number of seconds above 0.")
        arguments = parse_arguments(request.arguments)
        target: Target
        async with self._tools.target(searcher.settings, request.caller) as target:
            await target.check_arguments(record, arguments)
            await target.check_unchanged(record)
            if time.monotonic() - permitted > _PERMISSION_HOLDS_S:
                open_searcher().invocable(record.id, record.digest)
            entry.write("unfinished")
            return await target.call(record, arguments, request.timeout)
