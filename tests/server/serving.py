"""A real `mulu serve`, and the official client to talk to it."""

import hashlib
import json
import os
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from support import MULU


def hashed(token):
    return hashlib.sha256(token.encode()).hexdigest()


def owner_token(folder):
    return (folder / ".mulu" / "token").read_text().strip()


def over_stdio(folder, *options, mode="auto"):
    arguments = [*MULU[1:], "-C", str(folder), "serve", *options]
    launch = StdioServerParameters(command=MULU[0], args=arguments, env=dict(os.environ))
    return Client(launch, mode=mode)


def http_server(folder, *options):
    """Gives the address of `/mcp`."""
    return _server(folder, "serve", "--http", *options)


def web_server(folder, *options):
    """Gives the address of the search page."""
    return _server(folder, "web", "--no-open", *options)


@contextmanager
def _server(folder, *arguments):
    """Gives its address. It must stop cleanly on SIGTERM."""
    command = [*MULU, "-C", str(folder), *arguments, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()
    assert server.returncode == 0


@asynccontextmanager
async def over_http(url, token=None, mode="auto", headers=()):
    headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


async def call_text(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert result.structured_content is None
    assert result.is_error == ("error" in json.loads(content.text))
    return content.text


async def call(client, tool, **arguments):
    return json.loads(await call_text(client, tool, **arguments))


async def found(client, query, **arguments):
    reply = await call(client, "search", query=query, **arguments)
    assert "error" not in reply, reply
    return [candidate["id"] for candidate in reply.get("candidates", ())]
