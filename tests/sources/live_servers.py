"""Servers on loopback. Run as a script, this is an MCP server on stdio for the tools in a file."""

import json
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route


def sdk_server(names):
    """Lists `names()` two at a time, and fails at a page with the name `broken`."""

    async def list_tools(request, params):
        cursor = params.cursor if params else None
        # The second page's cursor is the empty string.
        start = 0 if cursor is None else int(cursor or 2)
        page, end = names()[start : start + 2], start + 2
        if "broken" in page:
            raise MCPError(types.INTERNAL_ERROR, "the database is down")
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description="查询天气", input_schema={"type": "object"})
                for name in page
            ],
            next_cursor=None if end >= len(names()) else "" if end == 2 else str(end),
        )

    return Server("weather", on_list_tools=list_tools)


def sse_app(server):
    """Serves only the older HTTP+SSE transport, at /sse."""
    transport = SseServerTransport("/messages/")

    async def connect(request):
        async with transport.connect_sse(request.scope, request.receive, request._send) as streams:
            await server.run(*streams, server.create_initialization_options())
        return Response()

    return Starlette(
        routes=[Route("/sse", connect), Mount("/messages/", transport.handle_post_message)]
    )


@contextmanager
def asgi_server(app, **options):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            scheme = "https" if "ssl_certfile" in options else "http"
            yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        with suppress(ConnectionError):
            self.server.respond(self)

    do_GET = do_POST = do_DELETE = handle_request

    def reply(self, status, content=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server(respond):
    """For what no SDK would send. It has `url`, and `seen`, the requests so far."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.respond, server.seen = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def add_source(kb, kind, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    kb.configure(after="\n".join(["[[source]]", 'name = "live"', f'kind = "{kind}"', *lines]))


async def _main():
    server = sdk_server(Path(sys.argv[1]).read_text().split)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(_main)
