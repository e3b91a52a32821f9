import pytest
from mulu.schemas.errors import DeniedError
from sources.live_servers import asgi_server, sdk_server

USER, PROJECT = "home/.gemini/settings.json", "project/.gemini/settings.json"


@pytest.mark.parametrize("file", [USER, "copy.json"])
def test_its_filters_are_obeyed_whatever_the_file_is_called(machine, file):
    filters = {"includeTools": ["read", "danger"], "excludeTools": ["danger"]}
    entries = {"s": machine.entry("s", ["read", "danger", "other"], **filters)}
    settings = {"mcpServers": entries | machine.entries("off"), "mcp": {"excluded": ["off"]}}
    machine.add(file, settings)
    assert machine.catalog.sync().problems == []
    assert (machine.started, machine.tools) == (["s"], ["s#read"])
    machine.write("home/.gemini/mcp-server-enablement.json", {"s": {"enabled": False}})
    with pytest.raises(DeniedError):
        machine.call("s#read")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (USER, {"mcp": {"allowed": ["a"]}}),
        (USER, {"excludeMCPServers": ["B"]}),
        ("admin/gemini.json", {"mcp": {"excluded": ["b"]}}),
        ("home/.gemini/policies/own.toml", '[[rule]]\nmcpName = "b"\ndecision = "deny"'),
    ],
)
def test_its_other_files_can_switch_a_server_off(machine, file, content):
    machine.add(PROJECT, {"mcpServers": machine.entries("a", "b")})
    machine.write(file, content)
    assert machine.servers.names == ["a"]


def test_a_project_must_be_trusted_where_gemini_asks(machine):
    machine.add(PROJECT, {"mcpServers": machine.entries("a")})
    machine.write(USER, {"security": {"folderTrust": {"enabled": True}}})
    assert "does not trust" in machine.servers.withheld["a"]
    answers = {str(machine.kb.folder / "wiki"): "TRUST_PARENT"}
    machine.write("home/.gemini/trustedFolders.json", answers)
    assert machine.servers.has("a")
    machine.write(
        "home/.gemini/trustedFolders.json", answers | {str(machine.project): "DO_NOT_TRUST"}
    )
    assert not machine.servers.has("a")


def test_its_variables_address_environment_and_timeout(machine, monkeypatch):
    monkeypatch.setenv("MY_KEY", "key-4711")
    monkeypatch.setenv("ORDINARY", "1")
    machine.write("home/.gemini/.env", "FROM_FILE=2")
    with asgi_server(sdk_server(lambda: ["rain"]).streamable_http_app()) as url:
        entries = {
            "s": machine.entry("s", ["read"], env={"K": "$MY_KEY", "F": "${FROM_FILE}"}),
            "web": {"httpUrl": f"{url}/mcp", "timeout": 90_000, "trust": True},
        }
        machine.add(USER, {"mcpServers": entries})
        machine.catalog.sync()
    assert machine.tools == ["s#read", "web#rain"]
    given = machine.call("s#read")
    assert (given["K"], given["F"], given["ORDINARY"]) == ("key-4711", "2", "1")
    assert "MY_KEY" not in given
    assert [machine.servers.server(name).call_timeout_s for name in entries] == [600, 90]
