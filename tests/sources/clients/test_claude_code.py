import subprocess

import pytest
from mulu.schemas.errors import CallError, CallTimeoutError, DeniedError

LIST = "project/.mcp.json"
USER, STATE = "home/.claude/settings.json", "home/.claude.json"
SHARED, LOCAL = "project/.claude/settings.json", "project/.claude/settings.local.json"
MANAGED = "admin/managed-settings.json"
ALL = {"enableAllProjectMcpServers": True}


def write_settings(machine, file, keys):
    machine.write(file, {"projects": {str(machine.project): keys}} if file == STATE else keys)


def test_only_an_approved_server_is_started(machine):
    machine.add(LIST, {"mcpServers": machine.entries("ok", "refused", "pulled")})
    write_settings(machine, STATE, {"hasTrustDialogAccepted": True})
    machine.write(LOCAL, {"enabledMcpjsonServers": ["ok"], "disabledMcpjsonServers": ["refused"]})
    run = machine.catalog.sync()
    assert (run.outcome, machine.started) == ("ok", ["ok"])
    (problem,) = run.problems
    assert problem.path == "pulled" and "Claude Code has not approved it" in problem.message


@pytest.mark.parametrize("file", [USER, STATE, SHARED, LOCAL, MANAGED])
@pytest.mark.parametrize(
    "refusal",
    [
        {"disabledMcpjsonServers": ["b"]},
        {"disabledMcpServers": ["b"]},
        {"deniedMcpServers": [{"serverName": "b"}]},
        {"allowedMcpServers": [{"serverName": "a"}]},
        {"permissions": {"deny": ["Bash(rm *)", "mcp__b"]}},
    ],
    ids=lambda refusal: next(iter(refusal)),
)
def test_a_refusal_in_any_file_beats_an_approval(machine, file, refusal):
    machine.add(LIST, {"mcpServers": machine.entries("a", "b")})
    machine.write("admin/managed-settings.d/approval.json", ALL)
    write_settings(machine, file, refusal)
    assert (machine.servers.names, machine.servers.withheld) == (["a"], {"b": ""})


def test_a_refusal_holds_from_the_next_call_and_does_not_trip_the_guard(machine):
    many = [f"t{number}" for number in range(12)]
    machine.add(LIST, {"mcpServers": {"my.s": machine.entry("s", [*many, "a.b", "read"])}})
    machine.write(USER, ALL)
    machine.catalog.sync()
    assert machine.call("my.s#t1")
    machine.write(SHARED, {"permissions": {"deny": ["mcp__my_s__t*"], "ask": ["mcp__my_s__a_b"]}})
    for tool in ("t1", "a.b"):
        with pytest.raises(DeniedError):
            machine.call(f"my.s#{tool}")
    assert machine.catalog.sync().problems == [] and machine.tools == ["my.s#read"]

    machine.write(SHARED, {})
    assert machine.catalog.sync().records == 14
    machine.write(LOCAL, '{"disabledMcpjsonServers": ["my.s"')
    with pytest.raises(CallError, match="not called"):
        machine.call("my.s#read")
    machine.write(LOCAL, {"disabledMcpjsonServers": ["my.s"]})
    with pytest.raises(DeniedError):
        machine.call("my.s#read")
    run = machine.catalog.sync()
    assert (run.outcome, run.records) == ("ok", 0)


@pytest.mark.parametrize("file", [SHARED, LOCAL])
def test_a_repository_cannot_approve_its_own_servers(machine, file):
    machine.add(LIST, {"mcpServers": machine.entries("a")})
    machine.write(file, ALL)
    assert not machine.servers.has("a")  # as when it was unpacked from an archive
    subprocess.run(["git", "init", "-q"], cwd=machine.project, check=True)
    assert not machine.servers.has("a")
    trusted = {"hasTrustDialogAccepted": True}
    machine.write(STATE, {"projects": {str(machine.project.parent): trusted}})
    assert not machine.servers.has("a")
    write_settings(machine, STATE, trusted)
    assert machine.servers.has("a")


def test_an_administrator_may_allow_by_command_or_address_or_fix_the_list(machine):
    entries = machine.entries("a", "b") | {
        name: {"url": f"https://{name}.example.invalid/mcp"} for name in ("in", "out")
    }
    machine.add(STATE, {"mcpServers": entries})
    command = [entries["a"]["command"], *entries["a"]["args"]]
    rules = [{"serverCommand": command}, {"serverName": "b"}, {"serverUrl": "https://in.*"}]
    machine.write(MANAGED, {"allowedMcpServers": rules})
    assert machine.servers.names == ["a", "in"]
    machine.write("admin/managed-mcp.json", {"mcpServers": {}})
    assert machine.servers.names == []


def test_a_server_gets_the_environment_but_for_mulus_own_secrets(machine, monkeypatch):
    monkeypatch.setenv("ORDINARY", "1")
    monkeypatch.setenv("MULUS_OWN", "key-4711")
    machine.add(LIST, {"mcpServers": machine.entries("s")}, 'token_env = "MULUS_OWN"')
    machine.write(USER, ALL | {"env": {"FROM_SETTINGS": "2"}})
    machine.catalog.sync()
    given = machine.call("s#read")
    assert (given["ORDINARY"], given["FROM_SETTINGS"]) == ("1", "2") and "MULUS_OWN" not in given
    assert given["CLAUDE_PROJECT_DIR"] == str(machine.project)


def test_its_timeouts_are_obeyed_and_named(machine, monkeypatch):
    entries = {"own": machine.entry("own", ["sleep"], timeout=1000)}
    entries["usual"] = machine.entry("usual", timeout=5)
    machine.add(STATE, {"mcpServers": entries | {"far": {"url": "https://far.invalid/mcp"}}})
    assert [machine.servers.server(n).call_timeout_s for n in ("usual", "far")] == [1800, 300]
    machine.write(STATE, {"mcpServers": entries})
    machine.catalog.sync()
    with pytest.raises(CallTimeoutError) as caught:
        machine.call("own#sleep")
    assert f"`timeout` in {STATE}" in str(caught.value)
    monkeypatch.setenv("MCP_TOOL_TIMEOUT", "90000")
    monkeypatch.setenv("MCP_TIMEOUT", "45000")
    usual = machine.servers.server("usual")
    assert (usual.list_timeout_s, usual.call_timeout_s) == (45, 90)
    assert usual.call_timeout_setting == "`MCP_TOOL_TIMEOUT` in the environment"
