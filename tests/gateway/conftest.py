import sys
from types import SimpleNamespace

import pytest
from gateway import scripted_tools
from sources.live_servers import asgi_server, scripted_server
from tool_servers import INVOKE, add_servers, tool, tool_server


@pytest.fixture
def live(kb):
    """A server over Streamable HTTP, with its `tools` to edit and the calls it has `received`."""
    tools = [tool(name) for name in ("echo", "fail", "picture", "refuse", "sleep")]
    received = []
    app = tool_server(lambda: tools, received).streamable_http_app()
    with asgi_server(app) as url, kb.catalog:
        yield SimpleNamespace(tools=tools, received=received, entry={"url": f"{url}/mcp"})


@pytest.fixture
def scripted(kb, request):
    """The tool `mcp:s#do` of `scripted_tools`, synced. A parameter picks the transport."""
    script = scripted_tools.OverHttp()
    with scripted_server(script) as server, kb.catalog:
        entries = {
            "stdio": {"command": sys.executable, "args": [scripted_tools.__file__]},
            "http": {"url": f"{server.url}/mcp"},
            "sse": {"type": "sse", "url": f"{server.url}/sse"},
        }
        add_servers(
            kb, {"s": entries[getattr(request, "param", "http")]}, "[caller.bob]\n" + INVOKE
        )
        assert kb.catalog.sync().outcome == "ok"

        def call(arguments=None, caller="ana", **options):
            return kb.catalog.call("mcp:s#do", arguments, caller=caller, **options)

        def posts():
            """Count the messages so far. The GET for a stream of events may come at any time."""
            return sum(asked.command == "POST" for asked in server.seen)

        yield SimpleNamespace(call=call, posts=posts, script=script, server=server)
