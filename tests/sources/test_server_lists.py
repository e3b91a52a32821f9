import json
import sys

import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.sources.server_lists import ServerList
from mulu.schemas.errors import InputError

HERMES = """
model: any
mcp_servers:
  files:
    command: ~/bin/files
    args: [--port, 80, "${userHome}${/}a", "${UNSET_4711}"]
    env: {KEY: "${FROM_FILE}", DEBUG: true}
    timeout: 5
    tools: {include: [read_*, drop], exclude: [drop]}
  remote:
    url: https://example.invalid/sse
    transport: sse
    headers: {Authorization: "Bearer ${env:FROM_SHELL}"}
    tools: {exclude: drop}
  "off": {url: "https://example.invalid", enabled: false}
  kb: {command: /venv/bin/mulu, args: [-C, /kb, serve]}
  wrapped: {command: uvx, args: ["mulu[mcp]", serve]}
"""
VS_CODE = """{
  // As the editor writes it.
  "inputs": [{"id": "region", "default": "north"}, {"id": "key", "password": true}],
  "servers": {
    "a": {"command": "run", "args": ["${workspaceFolder}", "${input:region}", "${env:UNSET_4711}"],
          "envFile": "${workspaceFolder}/.env", "env": {"B": "entry", "C": null}, "cwd": "sub"},
    "asks": {"url": "https://example.invalid", "headers": {"Key": "${input:key}"}},
    "boxed": {"command": "run", "sandboxEnabled": true},
  },
}"""
# Answers only once its neighbour has started too, with a tool for each argument.
MEETS = """
import json, os, sys, time
if os.path.exists(sys.argv[1] + ".broken"):
    sys.exit("bad key " + os.environ["KEY"])
open(sys.argv[1] + ".started", "w")
while not (os.path.exists("a.b.started") and os.path.exists("天气.started")):
    time.sleep(0.01)
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        tools = [{"name": name, "description": "common"} for name in sys.argv[2:]]
        print(json.dumps({"id": message["id"], "result": {"tools": tools}}), flush=True)
"""


def read(kb, file, content):
    kb.write(file, content)
    (name,) = kb.catalog.add(servers=file)
    settings = load_settings(kb.folder)
    return ServerList(settings, settings.sources[name])


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("FROM_SHELL", "FROM_FILE"):
        monkeypatch.setenv(name, "shell")
    monkeypatch.setenv("HOME", "/home/ana")


def test_reads_hermes(kb):
    kb.write("hermes/.env", '\ufeff# keys\r\nexport FROM_FILE="file"\r\n')
    servers = read(kb, "hermes/config.yaml", HERMES)
    assert servers.names == ["files", "remote"]
    files, remote = map(servers.server, servers.names)
    assert files.command == ("/home/ana/bin/files", "--port", "80", "/home/ana/a", "${UNSET_4711}")
    assert (dict(files.env), files.call_timeout_s) == ({"KEY": "file", "DEBUG": "true"}, 5)
    assert (remote.sse, dict(remote.headers)) == (True, {"Authorization": "Bearer shell"})
    names = ["read_file", "drop", "other"]
    assert list(filter(files.offers, names)) == ["read_file", "drop"]
    assert list(filter(remote.offers, names)) == ["read_file", "other"]


def test_reads_vs_code(kb):
    kb.write("project/.env", "A=file\nB=file")
    servers = read(kb, "project/.vscode/mcp.json", VS_CODE)
    server, project = servers.server("a"), kb.folder / "project"
    assert (server.command, server.cwd) == (("run", str(project), "north", ""), f"{project}/sub")
    assert dict(server.env) == {"A": "file", "B": "entry"}
    for name, cause in (("asks", "only VS Code"), ("boxed", "`sandboxEnabled`")):
        with pytest.raises(InputError, match=cause):
            servers.server(name)


def test_reads_claude(kb):
    entry = {"command": "run", "args": ["${FROM_SHELL:-x}", "${UNSET_4711:-default}"]}
    own = {"mcpServers": {"local": entry}, "disabledMcpServers": ["b"]}
    projects = {str(kb.folder): own, "/other": {"mcpServers": {"other": entry}}}
    listed = {"a": entry, "b": entry, "c": entry | {"disabled": True}}
    servers = read(kb, ".claude.json", {"mcpServers": listed, "projects": projects})
    assert servers.names == ["a", "local"]
    assert servers.server("a").command == ("run", "shell", "default")
    desktop = read(kb, "claude_desktop_config.json", {"mcpServers": listed})
    assert desktop.server("a").command == ("run", *entry["args"])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("a.yaml", "mcp_servers:\n  a: {env: [key-4711\n", "not valid YAML at line 3"),
        ("a.json", '{"mcpServers": {"a": "key-4711', "not valid JSON"),
        ("a.json", '{"tools": []}', "it has no `mcp_servers`"),
        (".mcp.json", '{"a": {"command": "key-4711"}}', "it has no `mcp_servers`"),
        ("a.toml", "[mcp_servers.a]\ncommand = key-4711\n", "not valid TOML at line 2"),
        ("a.toml", "```toml\n[mcp_servers.a]\n```", "remove the Markdown fence"),
        pytest.param("a.toml", "a." * 1_000 + "key-4711 = 1", "levels deep", id="deep TOML"),
        ("a.json", "", "empty"),
    ],
)
def test_a_faulty_file_is_named_but_not_quoted(kb, file, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(kb, file, content)
    assert "4711" not in str(error.value)


def test_servers_are_listed_side_by_side_and_one_that_fails_keeps_its_tools(tmp_path):
    def entry(*arguments):
        return {
            "command": sys.executable,
            "args": ["-c", MEETS, *arguments],
            "env": {"KEY": "key-4711"},
        }

    def sync(servers):
        (tmp_path / "list.json").write_text(json.dumps({"mcpServers": servers}))
        return catalog.sync()

    (tmp_path / "list.json").touch()
    catalog = Catalog.init(tmp_path, servers="list.json")
    with open(tmp_path / "mulu.toml", "a") as config:
        config.write("pin = false\n")
    servers = {"a.b": entry("a.b", *"0123456789"), "天气": entry("天气", "x")}
    assert sync(servers).records == 11
    shown = catalog.show("mcp:天气#x")
    assert (shown.path, shown.stale) == ("天气", False)
    assert len(catalog.search("common", 20, signal="server:a.b").hits) == 10

    (tmp_path / "a.b.broken").touch()
    run = sync(servers | {"天气": entry("天气", "x", "y"), "odd": 7})
    assert (run.outcome, run.added, run.removed) == ("partial", 1, 0)
    assert [problem.path for problem in run.problems] == ["a.b", "odd"]
    assert "bad key ***" in run.problems[0].message
    assert catalog.show("mcp:a.b#0").stale and not catalog.show("mcp:天气#y").stale
    assert catalog.rebuild().records == 12
    stored = [path.read_bytes() for path in (tmp_path / ".mulu").rglob("*") if path.is_file()]
    assert not any(b"key-4711" in content for content in stored)

    run = sync({})
    assert (run.outcome, run.records) == ("partial", 12)
    assert "--allow-mass-delete" in run.problems[0].message

    servers["a.b"]["disabled"] = True
    run = sync(servers)
    assert (run.outcome, run.records) == ("ok", 1)
