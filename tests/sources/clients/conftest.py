import sys

import pytest
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.sources.clients import claude_code, codex
from mulu.pipeline.sources.server_lists import ServerList
from tool_servers import INVOKE

# Notes that it was started, lists the tools that it is given, and answers with its environment.
SERVER = """
import json, os, sys, time
open(sys.argv[1], "w")
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[2:]]
        result = {"tools": tools, "content": [], "structuredContent": dict(os.environ)}
        if message.get("params", {}).get("name") != "sleep":
            print(json.dumps({"id": message["id"], "result": result}), flush=True)
"""


class Machine:
    """A catalog, with a home folder and an administrator's folder inside it."""

    def __init__(self, kb):
        self.kb, self.write, self.catalog = kb, kb.write, kb.catalog
        self.home, self.project = kb.folder / "home", kb.folder / "project"
        (kb.folder / "started").mkdir()
        self.script = kb.write("server.py", SERVER)

    def entry(self, name, tools=("read", "danger"), **keys):
        arguments = ["-S", str(self.script), str(self.kb.folder / "started" / name), *tools]
        return {"command": sys.executable, "args": arguments, **keys}

    def entries(self, *names):
        return {name: self.entry(name) for name in names}

    def add(self, file, content, keys=""):
        self.write(file, content)
        self.catalog.add(servers=file)
        self.write("policy.toml", INVOKE)
        self.kb.configure('policy = "policy.toml"', keys)

    @property
    def servers(self):
        settings = load_settings(self.kb.folder)
        return ServerList(settings, settings.sources["mcp"])

    @property
    def started(self):
        return sorted(path.name for path in (self.kb.folder / "started").iterdir())

    @property
    def tools(self):
        listed = self.catalog.list(caller="ana", kind="tool").hits
        return sorted(hit.id.removeprefix("mcp:") for hit in listed)

    def call(self, tool):
        """Return the environment that the server has."""
        return self.catalog.call(f"mcp:{tool}", caller="ana").structured_content


@pytest.fixture
def machine(kb, monkeypatch):
    monkeypatch.setenv("HOME", str(kb.folder / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_CONFIG_HOME", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(kb.folder / "admin/gemini.json"))
    monkeypatch.setattr(claude_code, "MANAGED_FOLDER", kb.folder / "admin")
    monkeypatch.setattr(codex, "REQUIREMENTS", kb.folder / "admin/requirements.toml")
    with kb.catalog:
        yield Machine(kb)
