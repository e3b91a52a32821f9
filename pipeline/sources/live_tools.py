"""The MCP servers of a live source, and their tools as a sync reads them."""

import asyncio
import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from ...schemas.errors import InputError
from ...schemas.runs import Cost
from ...schemas.server import BASIC_VARIABLES, ServerConfig
from ...schemas.settings import DEFAULT_TIMEOUT_S, Settings, Source
from ..files.json_files import canonical
from ..remote.credentials import secret_headers
from ..remote.login_files import login_folder, read_login
from ..remote.loop import BackgroundLoop
from ..remote.mcp import Connection
from .fetched import Fetched, Listings, Withheld
from .server_lists import ServerList

_AT_ONCE = 16


def server_of(settings: Settings, source: Source, name: str) -> ServerConfig | None:
    """Return a source's server of that name, if it is configured now. Raises InputError."""
    server = _configured_server(settings, source, name)
    if server is None or not server.url or server.has_own_token:
        return server
    folder = login_folder(settings.state, source.name, name)
    stored = read_login(folder)
    return replace(server, login=str(folder)) if stored and stored.url == server.url else server


def _configured_server(settings: Settings, source: Source, name: str) -> ServerConfig | None:
    if source.servers:
        servers = ServerList(settings, source)
        return servers.server(name) if servers.has(name) else None
    if name or source.path:
        return None
    key, timeout_s = (source.name, ""), (source.timeout_s or DEFAULT_TIMEOUT_S)
    if not source.command:
        url, named = source.url or "", secret_headers(source)
        headers, secrets = tuple(named.items()), tuple(named.values())
        return ServerConfig(key, timeout_s, timeout_s, url=url, headers=headers, secrets=secrets)
    if unset := [variable for variable in source.env if variable not in os.environ]:
        raise InputError(f"the environment variable {unset[0]} is not set")
    command = (os.path.expanduser(source.command[0]), *source.command[1:])
    env = tuple((variable, os.environ[variable]) for variable in source.env)
    basic = tuple((name, os.environ[name]) for name in BASIC_VARIABLES if name in os.environ)
    return ServerConfig(key, timeout_s, timeout_s, command, env, str(settings.folder), basic)


def list_servers(settings: Settings, source: Source, cost: Cost) -> Listings:
    """List a source's servers side by side. Raises InputError if its server list is unreadable."""
    servers = ServerList(settings, source) if source.servers else None
    names, withheld = (servers.names, servers.withheld) if servers else ([""], {})
    turns = asyncio.Semaphore(_AT_ONCE)

    async def listing(name: str) -> Fetched | InputError:
        try:
            async with turns:
                if (server := server_of(settings, source, name)) is None:
                    raise InputError("it was taken off the list during the sync")
                return await _list(server, cost)
        except InputError as error:
            return error

    async def every_listing() -> list[Fetched | InputError]:
        return await asyncio.gather(*map(listing, names))

    with closing(BackgroundLoop()) as loop:
        listed = dict(zip(names, loop.run(every_listing()), strict=True))
    return {**listed, **{name: Withheld(notice) for name, notice in withheld.items()}}


async def _list(server: ServerConfig, cost: Cost) -> Fetched:
    connection, name = Connection(server, cost), server.name[1]
    try:
        tools = await connection.list_tools()
    finally:
        await connection.close()
    if name and connection.server_name == "mulu":  # the client's entry for us, by another name
        tools = []
    offered = [tool for tool in tools if server.offers(name_of(tool))]
    switched_off = tuple(each for each in map(name_of, tools) if not server.offers(each))
    return Fetched(as_listing(name, offered), switched_off=switched_off)


def name_of(tool: Any) -> str:
    """Return the name by which a server knows a tool, which may be malformed."""
    return str(tool.get("name", "")) if isinstance(tool, dict) else ""


def as_listing(server: str, tools: list[Any]) -> bytes:
    """Write tools as a file of them, sorted so that a server that only reorders is unchanged."""
    try:
        listed = ",\n".join(sorted(map(canonical, tools)))
    except RecursionError:
        raise InputError("its reply nests too deeply") from None
    named = f'"server_name":{canonical(server)},' if server else ""
    return f'{{{named}"tools":[{listed}]}}'.encode(errors="replace")
