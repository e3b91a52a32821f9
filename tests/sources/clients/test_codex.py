import pytest
import tomli_w
from mulu.schemas.errors import DeniedError, InputError

USER, PROJECT = "home/.codex/config.toml", "project/.codex/config.toml"


def listing(entries):
    return tomli_w.dumps({"model": "any", "mcp_servers": entries})


def trusting(folder):
    return tomli_w.dumps({"projects": {str(folder): {"trust_level": "trusted"}}})


def test_its_switches_filters_and_variables_are_obeyed(machine, monkeypatch):
    for name in ("PASSED", "NOT_PASSED"):
        monkeypatch.setenv(name, "1")
    keys = {
        "enabled_tools": ["read", "danger", "asks"],
        "disabled_tools": ["danger"],
        "env_vars": ["PASSED"],
        "env": {"AS_WRITTEN": "${PASSED}"},
    }
    server = machine.entry("s", ["read", "danger", "asks", "other"], **keys)
    server["tools"] = {"asks": {"approval_mode": "prompt"}}
    entries = listing({"s": server, "off": machine.entry("off", enabled=False)})
    machine.add(USER, entries + trusting(machine.kb.folder))
    assert machine.catalog.sync().problems == []
    assert (machine.started, machine.tools) == (["s"], ["s#read"])
    given = machine.call("s#read")
    assert (given["PASSED"], given["AS_WRITTEN"]) == ("1", "${PASSED}")
    assert "NOT_PASSED" not in given
    machine.write(".codex/config.toml", listing({"s": {"enabled": False}}))
    with pytest.raises(DeniedError):
        machine.call("s#read")


def test_its_headers_and_timeouts(machine, monkeypatch):
    entry = {
        "url": "https://example.invalid",
        "bearer_token_env_var": "TOKEN_4711",
        "http_headers": {"A": "a"},
        "env_http_headers": {"B": "TOKEN_4711", "C": "UNSET_4711"},
        "startup_timeout_sec": 90,
    }
    machine.add("config.toml", listing({"web": entry}))
    with pytest.raises(InputError, match="TOKEN_4711 is not set"):
        machine.servers.server("web")
    monkeypatch.setenv("TOKEN_4711", "t")
    server = machine.servers.server("web")
    assert dict(server.headers) == {"A": "a", "B": "t", "Authorization": "Bearer t"}
    assert (server.list_timeout_s, server.call_timeout_s) == (90, 60)


def test_a_project_must_be_trusted_and_a_server_allowed(machine):
    machine.add(PROJECT, listing(machine.entries("a", "b")) + trusting(machine.project))
    assert "Codex does not trust" in machine.catalog.sync().problems[0].message
    assert machine.started == []
    machine.write(USER, trusting(machine.project))
    assert machine.servers.names == ["a", "b"]
    identity = {"command": machine.entry("a")["command"]}
    machine.write("admin/requirements.toml", listing({"a": {"identity": identity}}))
    assert machine.servers.names == ["a"]
