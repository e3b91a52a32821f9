"""Serving MCP over stdio. It loads nothing that only HTTP needs."""

import signal

import anyio
from mcp.server.stdio import stdio_server

from ..catalog import Catalog
from .freshness import fresh_answerer
from .identity import Identity, check_identity
from .mcp.calls import call_answerer
from .mcp.replies import Replies, ReplySettings
from .mcp.server import THREADS, ToolAnswerer, build_server
from .mcp.tools import answerer
from .refresh import refreshing


def serve_stdio(
    catalog: Catalog, settings: ReplySettings, identity: Identity, watch: bool | None
) -> None:
    """Answer one client on stdin and stdout until it leaves. `watch` is as for `refreshing`."""
    replies = Replies(catalog, settings)
    check_identity(catalog.folder, identity)
    # An exception would wait for the thread that reads stdin. Any servers end with us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)

    async def run(answer: ToolAnswerer) -> None:
        server = build_server(answer, THREADS, lambda _: identity, call_answerer(replies))
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with catalog, refreshing(catalog.folder, watch) as refresher:
        anyio.run(run, fresh_answerer(refresher, answerer(replies)))
