import json

import pytest
import tomli_w
from mulu.schemas.errors import CallError


@pytest.mark.parametrize(
    ("file", "table", "key", "value"),
    [
        ("home/.claude.json", "mcpServers", "headersHelper", "get-headers-4711"),
        ("config.yaml", "mcp_servers", "trust", "untrusted"),
        ("config.toml", "mcp_servers", "default_tools_approval_mode", "prompt"),
        (".vscode/mcp.json", "servers", "sandboxEnabled", True),
        ("servers.json", "mcpServers", "isActive", False),
    ],
)
def test_a_key_that_cannot_be_obeyed_skips_its_server_by_name(machine, file, table, key, value):
    dump = tomli_w.dumps if file.endswith(".toml") else json.dumps
    remarks = {"description": "Mine", "autoApprove": ["read"], "_comment": "x"}
    entries = {"s": machine.entry("s", **{key: value}), "t": machine.entry("t", **remarks)}
    machine.add(file, dump({table: entries}))
    (problem,) = machine.catalog.sync().problems
    assert (problem.path, machine.started) == ("s", ["t"])
    assert f"`{key}`" in problem.message and "4711" not in problem.message
    machine.write(file, dump({table: {"t": entries["t"] | {key: value}}}))
    with pytest.raises(CallError, match="not called"):
        machine.call("t#read")
