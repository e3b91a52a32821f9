"""The tools of MCP servers as the targets of calls.

The SDK is slow to import, so it is loaded only once a call has been permitted.
"""

import json
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ...schemas.calls import CallResult
from ...schemas.errors import CallError, CallTimeoutError, DeniedError, InputError
from ...schemas.record import Record
from ...schemas.settings import Settings
from ..files.json_files import canonical, parse_values
from .arguments import SchemaChecker
from .failures import FAILED, UNAUTHORIZED, call_error, timed_out
from .pool import Pool

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_MALFORMED = "[A part of the result is not valid MCP content, and is left out.]"
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*+[=\r\n]*+")


class McpTools:
    """What calls to tools share: the open connections, and the checker of their arguments."""

    def __init__(self) -> None:
        self.pool, self.checker = Pool(), SchemaChecker()

    @asynccontextmanager
    async def target(self, settings: Settings, caller: str | None) -> AsyncIterator["McpTool"]:
        """Give the target of one call, and take its connection back afterwards."""
        async with AsyncExitStack() as leases:
            yield McpTool(self, settings, caller, leases)

    async def close(self) -> None:
        """End every process that was started."""
        await self.checker.close()
        await self.pool.close()


class McpTool:
    """The `Target` of one call to a tool."""

    def __init__(
        self, shared: McpTools, settings: Settings, caller: str | None, leases: AsyncExitStack
    ) -> None:
        self._shared, self._settings, self._caller, self._leases = shared, settings, caller, leases

    async def check_arguments(self, record: Record, arguments: dict[str, Any]) -> None:
        """Raise UsageError, naming the field, unless the arguments fit the stored schema."""
        schema = json.loads(record.text).get("inputSchema")
        await self._shared.checker.check(schema, arguments, self._caller)

    async def check_unchanged(self, record: Record) -> None:
        """Connect, and raise DeniedError unless the server lists the tool just as indexed."""
        from ..sources.live_tools import server_of

        name, source = _name_of(record), self._settings.sources[record.source]
        try:
            server = server_of(self._settings, source, record.file)
            if server is None or not server.offers(name):
                raise DeniedError("Denied: the tool is no longer configured. Run `mulu sync`.")
            lease = self._shared.pool.listed(server, self._caller)
            self._connection, tools = await self._leases.enter_async_context(lease)
        except InputError as error:
            summary = "The tool was not called, since its server is unavailable"
            raise _call_error(summary, error) from None
        self._timeout_s = server.call_timeout_s
        listed = {canonical(t) for t in tools if isinstance(t, dict) and t.get("name") == name}
        indexed = {record.text}
        # Indexing also corrects what is not strict JSON, such as an infinite number.
        if listed != indexed and {canonical(parse_values(t)[0]) for t in listed} != indexed:
            raise DeniedError(
                "Denied: its server no longer lists the tool with the digest that was indexed. "
                "Run `mulu sync`, and read it again."
            )

    async def call(
        self, record: Record, arguments: dict[str, Any], timeout_s: float | None
    ) -> CallResult:
        """Call the tool once, over the connection that listed it."""
        from ..remote.mcp import Failed, Refused, TimedOut

        try:
            sent = await self._connection.call(_name_of(record), arguments, timeout_s)
        except Refused as error:  # as some servers report a tool's own failure
            said = f"The server answered with error {error.number}: {error.said}"
            sent = {"content": [_text(said)], "isError": True}
        except TimedOut as error:
            raise CallTimeoutError(timed_out(timeout_s or self._timeout_s), error) from None
        except InputError as error:
            is_unauthorized = isinstance(error, Failed) and error.is_unauthorized
            raise _call_error(UNAUTHORIZED if is_unauthorized else FAILED, error) from None
        return _result(record, sent)


def _name_of(record: Record) -> str:
    return str(json.loads(record.text).get("name", ""))


def _call_error(summary: str, error: InputError) -> CallError:
    from ..remote.mcp import Failed, TimedOut

    http = error.http if isinstance(error, Failed) else None
    return call_error(
        summary, error, http, CallTimeoutError if isinstance(error, TimedOut) else CallError
    )


def _result(record: Record, sent: dict[str, Any]) -> CallResult:
    """Keep all that is valid in a result: the call has had its effect, whatever else was sent."""
    if (kind := sent.get("resultType", "complete")) == "input_required":
        cause = InputError("mulu cannot pass a server's questions on")
        raise CallError("The tool did not finish, since it asks the user or model for input", cause)
    if kind != "complete":
        cause = InputError("its result is of a type that mulu does not know")
        raise CallError(FAILED, cause)
    blocks = sent.get("content") or []
    content = [_valid(block) for block in (blocks if isinstance(blocks, list) else [blocks])]
    structured, is_error = sent.get("structuredContent"), sent.get("isError") in (True, "true")
    return CallResult(record.id, record.digest, content, structured, is_error)


def _valid(block: Any) -> dict[str, Any]:
    """Return a content block with only the fields that MCP defines, or a note in its place."""
    try:
        model = _block_type().validate_python(block, by_name=False)
        valid: dict[str, Any] = model.model_dump(by_alias=True, exclude_none=True)
    except ValueError:
        return _text(_MALFORMED)
    data = valid.get("data") or valid.get("resource", {}).get("blob", "")
    return valid if _BASE64.fullmatch(data) else _text(_MALFORMED)


@cache
def _block_type() -> "TypeAdapter[Any]":
    from mcp import types
    from pydantic import TypeAdapter

    return TypeAdapter(types.ContentBlock)


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
