"""The SDK's streams over a child process.

The SDK's own stdio transport puts no bound on a message, and leaves a server's children running.
"""

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from ...schemas.errors import InputError
from ...schemas.server import ServerConfig

_GRACE_S = 1.0
_KEPT_LOG_BYTES = 2**16
# Kills the server's process group when its own input ends, as it does even if mulu is killed.
_WARDEN = 'read _; kill -s KILL -- "-$0"'
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)

Streams = tuple[MemoryObjectReceiveStream[Any], MemoryObjectSendStream[SessionMessage]]


class _Child(asyncio.SubprocessProtocol):
    """Turns a server's stdout into messages, and keeps the end of its stderr."""

    def __init__(self, max_bytes: int, log: bytearray, fail: Callable[[str], None]) -> None:
        self._max_bytes, self._log, self._fail = max_bytes, log, fail
        self._unread = bytearray()
        self.deliver, self.messages = anyio.create_memory_object_stream[SessionMessage](
            float("inf")
        )
        self.exited = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._log[:] = (self._log + data)[-_KEPT_LOG_BYTES:]
            return
        self._unread += data
        if len(self._unread) > self._max_bytes:
            self._unread.clear()
            self._fail(f"its reply is over {self._max_bytes:,} bytes")
        elif b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                # What is no message, such as a line of a log, is passed over.
                with suppress(ValueError, TypeError, RecursionError, *_CLOSED):
                    fields = {"jsonrpc": "2.0"} | json.loads(line.decode("utf-8-sig", "replace"))
                    message = types.jsonrpc_message_adapter.validate_python(fields)
                    self.deliver.send_nowait(SessionMessage(message))

    def process_exited(self) -> None:
        self.exited.set()
        # Its output may still be on the way, or be held open by a child that it left.
        asyncio.get_running_loop().call_later(_GRACE_S, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.deliver.close()

    async def wait(self) -> None:
        with anyio.move_on_after(_GRACE_S):
            await self.exited.wait()


@asynccontextmanager
async def stdio_streams(
    server: ServerConfig, max_bytes: int, log: bytearray, fail: Callable[[str], None]
) -> AsyncIterator[Streams]:
    """Start a server, and end its whole process group afterwards.

    The end of its stderr goes to `log`. `fail` is given the cause if a message is too large.
    """
    try:
        process, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Child(max_bytes, log, fail),
            *server.command,
            cwd=server.cwd,
            env=dict(server.inherited + server.env),
            start_new_session=True,
        )
    except OSError as error:
        what = "working folder" if error.filename == server.cwd else "command"
        raise InputError(f"it cannot be started, for its {what}: {error.strerror}") from None
    warden = subprocess.Popen(
        ["/bin/sh", "-c", _WARDEN, str(process.get_pid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    stdin = process.get_pipe_transport(0)
    assert isinstance(stdin, asyncio.WriteTransport)
    outgoing, unsent = anyio.create_memory_object_stream[SessionMessage]()

    async def write() -> None:
        async for item in unsent:
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            stdin.write(line.encode() + b"\n")

    writer = asyncio.create_task(write())
    try:
        with child.deliver, child.messages, outgoing, unsent:
            yield child.messages, outgoing
    finally:
        # The end of its input, then SIGTERM, as the protocol asks; then the warden's SIGKILL.
        with anyio.CancelScope(shield=True):
            try:
                writer.cancel()
                stdin.close()
                await child.wait()
                with suppress(OSError):
                    os.killpg(process.get_pid(), signal.SIGTERM)
                await child.wait()
            finally:
                warden.communicate(b"\n")
                await child.wait()
                process.close()
