import sys

import pytest
import yaml

FILE = "home/.hermes/config.yaml"


@pytest.mark.parametrize("command", ["npx", "~/.hermes/node/bin/npx"])
def test_its_own_node_is_found_with_the_path_of_a_cron_job(machine, monkeypatch, command):
    script = machine.write(
        "home/.hermes/node/bin/npx", f"#!/usr/bin/env own-node\n{machine.script.read_text()}"
    )
    script.chmod(0o755)
    script.with_name("own-node").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    monkeypatch.setenv("ORDINARY", "1")
    entry = {"command": command, "args": machine.entry("s")["args"][2:]}
    machine.add(FILE, yaml.safe_dump({"mcp_servers": {"s": entry}}))
    assert machine.catalog.sync().problems == []
    given = machine.call("s#read")
    assert (given["PATH"], given["XDG_DATA_HOME"]) == (f"{script.parent}:/nowhere", "/data")
    assert "ORDINARY" not in given


@pytest.mark.parametrize(
    ("entry", "source", "seconds", "setting"),
    [
        ({}, "", (60, 300), f"`timeout` in {FILE}"),
        ({}, "timeout_s = 7", (7, 7), "`timeout_s` in mulu.toml"),
        ({"timeout": 5, "connect_timeout": 6}, "timeout_s = 7", (6, 5), f"`timeout` in {FILE}"),
    ],
)
def test_a_timeout_is_the_entrys_or_the_sources_or_the_clients(
    machine, entry, source, seconds, setting
):
    machine.add(FILE, yaml.safe_dump({"mcp_servers": {"s": machine.entry("s", **entry)}}), source)
    server = machine.servers.server("s")
    assert (server.list_timeout_s, server.call_timeout_s) == seconds
    assert server.call_timeout_setting == setting
