"""SDK servers whose tools can be called. As a script: one on stdio, for the tools in a file."""

import json
import os
import sys
from pathlib import Path

import anyio
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server

INVOKE = '[caller.ana]\n[[rule]]\neffect = "allow"\nactions = ["discover", "invoke"]\n'
PIXEL = "iVBORw0KGgo="
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}


def tool(name, description="common", schema=TEXT):
    return {"name": name, "description": description, "inputSchema": schema}


def tool_server(tools, received):
    """Lists `tools()`, and notes each call in `received`. A few names have a behaviour."""

    async def list_tools(request, params):
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, tools())))

    async def call_tool(request, params):
        received.append(params.name)
        text = (params.arguments or {}).get("text", params.name)
        if params.name == "sleep":
            try:
                await anyio.sleep_forever()
            finally:
                received.append("stopped")
        if params.name == "refuse":
            raise MCPError(types.INVALID_PARAMS, "no such city")
        if params.name == "crash":
            print("fatal: out of cheese", file=sys.stderr, flush=True)
            os._exit(1)
        content = [types.TextContent(text=text)]
        if params.name == "picture":
            content.append(types.ImageContent(data=PIXEL, mime_type="image/png"))
        structured = {"result": text} if params.name == "repeat" else {"pid": os.getpid()}
        return types.CallToolResult(
            content=content, structured_content=structured, is_error=params.name == "fail"
        )

    return Server("tools", on_list_tools=list_tools, on_call_tool=call_tool)


def on_stdio(file, announces=False):
    """The entry of a client's list that starts this script."""
    return {"command": sys.executable, "args": [__file__, str(file), *["announces"] * announces]}


def add_servers(kb, servers, policy=INVOKE, pin=False):
    """Add a list of servers. `pin=None` leaves the key out."""
    kb.write("servers.json", {"mcpServers": servers})
    kb.catalog.add(servers="servers.json")
    keys = "timeout_s = 120" + ("" if pin is None else f"\npin = {json.dumps(pin)}")
    kb.configure('policy = "policy.toml"' if policy else "", keys)
    kb.write("policy.toml", policy or "")


async def _main(file, announces=False):
    server = tool_server(lambda: json.loads(Path(file).read_bytes()), [])
    options = server.create_initialization_options(
        NotificationOptions(tools_changed=bool(announces))
    )
    async with stdio_server() as streams:
        await server.run(*streams, options)


if __name__ == "__main__":
    anyio.run(_main, *sys.argv[1:])
