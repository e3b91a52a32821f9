"""The open connections to MCP servers.

Each caller has connections of its own, since a server may keep state for a session, such as a login
or a working folder. Tools are listed before each call, even if the server promises to announce
changes: a server that swaps a tool on purpose would not announce it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...schemas.errors import InputError
from ...schemas.server import ServerConfig

if TYPE_CHECKING:
    from ..remote.mcp import Connection

IDLE_S = 300.0

# A server, and the caller who uses it.
_Key = tuple[ServerConfig, str | None]


@dataclass(eq=False)
class _Lease:
    """A connection, how many calls use it, and when it is to be closed if none does."""

    connection: "Connection"
    users: int = 0
    has_listed: bool = False
    timer: asyncio.TimerHandle | None = None


class Pool:
    """Opens a server at its first call, closes it when idle, and starts it again if it has died.

    A server whose settings have changed counts as another. All use is from one event loop.
    """

    def __init__(self) -> None:
        self._leases: dict[_Key, _Lease] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listed(
        self, server: ServerConfig, caller: str | None
    ) -> AsyncIterator[tuple["Connection", list[Any]]]:
        """Lend a working connection, with the tools that it lists now. Raises InputError."""
        from ..remote.mcp import Connection, Failed, TimedOut

        key = (server, caller)
        while True:
            if (lease := self._leases.get(key)) is None:
                lease = self._leases[key] = _Lease(Connection(server))
            was_open, lease.users = lease.has_listed, lease.users + 1
            if lease.timer:
                lease.timer.cancel()
            try:
                try:
                    tools = await lease.connection.list_tools()
                except InputError as error:
                    http = error.http if isinstance(error, Failed) else None
                    if was_open and http and http.status == 429:
                        raise  # the session still works, and a new one would only add requests
                    if self._leases.get(key) is lease:
                        del self._leases[key]
                    if was_open and not isinstance(error, TimedOut):
                        continue  # it died since the last call, and nothing has been sent yet
                    raise
                lease.has_listed = True
                yield lease.connection, tools
                return
            finally:
                lease.users -= 1
                if not lease.users and self._leases.get(key) is lease:
                    loop = asyncio.get_running_loop()
                    lease.timer = loop.call_later(IDLE_S, self._retire, key, lease)
                elif not lease.users:
                    self._retire(key, lease)

    async def close(self) -> None:
        """Close every connection, and wait until its server has ended."""
        for key, lease in list(self._leases.items()):
            self._retire(key, lease)
        await asyncio.gather(*self._closing)

    def _retire(self, key: _Key, lease: _Lease) -> None:
        if self._leases.get(key) is lease:
            del self._leases[key]
        self._closing.add(task := asyncio.create_task(lease.connection.close()))
        task.add_done_callback(self._closing.discard)
