import json
import sqlite3
from contextlib import closing

import pytest
from mulu.pipeline.sources.clients.editor_state import settings_folder
from mulu.schemas.errors import DeniedError


def store(editor, key, value, workspace=None):
    """Save a choice as the editor does, for the user or for a workspace."""
    folder = settings_folder() / editor / "User"
    folder /= "workspaceStorage/1" if workspace else "globalStorage"
    folder.mkdir(parents=True, exist_ok=True)
    if workspace:
        (folder / "workspace.json").write_text(json.dumps({"folder": workspace.as_uri()}))
    with closing(sqlite3.connect(folder / "state.vscdb")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE, value BLOB)")
        database.execute("REPLACE INTO ItemTable VALUES (?, ?)", [key, json.dumps(value)])


def trust(folder):
    entry = {"uri": {"scheme": "file", "path": str(folder)}, "trusted": True}
    store("Code", "content.trust.model.key", {"uriTrustInfo": [entry]})


def test_vs_code_must_trust_a_projects_folder_or_one_above(machine):
    machine.add("project/.vscode/mcp.json", {"servers": machine.entries("a")})
    machine.write("project/.vscode/settings.json", {"security.workspace.trust.enabled": False})
    trust(machine.home)
    (problem,) = machine.catalog.sync().problems
    assert machine.started == [] and "VS Code does not trust" in problem.message
    for folder in (machine.project, machine.project.parent):
        trust(folder)
        assert machine.servers.names == ["a"]
    trust(machine.home)
    own = settings_folder() / "Code/User/settings.json"
    own.write_text('{"security.workspace.trust.enabled": false, // never ask\n}')
    assert machine.servers.names == ["a"]


def test_vs_codes_switches_hold_and_a_workspaces_prevail(machine):
    machine.add("project/.vscode/mcp.json", {"servers": machine.entries("a", "b", "c")})
    trust(machine.project)
    off = [[f"mcp.config.{id}", False] for id in ("usrlocal.a", "ws0.b", "ws0.c")]
    store("Code", "mcp.enablement", off)
    store("Code", "mcp.enablement", [["mcp.config.ws0.c", True]], machine.project)
    machine.catalog.sync()
    assert machine.started == ["a", "c"]
    store("Code", "mcp.enablement", [["mcp.config.ws0.a", False]], machine.project)
    with pytest.raises(DeniedError):
        machine.call("a#read")


def test_cursor_must_have_approved_a_projects_server(machine):
    machine.add("project/.cursor/mcp.json", {"mcpServers": machine.entries("a", "off", "pulled")})
    approved = ["project-0-project-a:41c8", "project-0-project-off", "project-0-other-pulled:1"]
    store("Cursor", "cursor/approvedProjectMcpServers", approved)
    store("Cursor", "cursor/disabledMcpServers", ["project-0-project-off"], machine.project)
    (problem,) = machine.catalog.sync().problems
    assert (problem.path, machine.started) == ("pulled", ["a"])
    assert "Cursor has not approved it" in problem.message


def test_the_users_own_cursor_servers_need_no_approval(machine):
    machine.add("home/.cursor/mcp.json", {"mcpServers": machine.entries("a", "off")})
    store("Cursor", "cursor/disabledGlobalMcpServers", ["user-off"])
    assert machine.servers.names == ["a"]
    (settings_folder() / "Cursor/User/globalStorage/state.vscdb").write_text("damaged" * 100)
    assert machine.catalog.sync().outcome == "partial" and machine.started == []
