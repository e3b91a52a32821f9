"""Claude Code: a project's `.mcp.json`, or the user's `~/.claude.json`.

A refusal counts in whichever of its settings files it stands. An approval counts only outside the
project, until the user trusts the project's folder.
"""

import os
import re
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from .base import Client, Timeout, for_folder, home_folder, repository_of
from .settings_files import (
    Table,
    is_true,
    positive_number,
    read_other_settings,
    strings,
    table,
    tables,
    texts,
)
from .variables import Variables

MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
PROJECT_FILE, USER_FILE = ".mcp.json", ".claude.json"
# Claude Code's limit on a whole call is 28 hours, but it gives up on a silent server after these.
_IDLE_STDIO_S, _IDLE_REMOTE_S = 1_800, 300


class ClaudeCode(Client):
    """Claude Code's rules."""

    known_keys = Client.known_keys | {"alwaysLoad"}

    def __init__(self, path: Path, document: Table, catalog_folder: Path) -> None:
        super().__init__(path, document, catalog_folder)
        self._is_project_file = path.name == PROJECT_FILE
        if self._is_project_file:
            self.workspace = path.parent
            user_file = home_folder("CLAUDE_CONFIG_DIR", "~") / USER_FILE
            document = read_other_settings(user_file)
        self._projects = table(document, "projects")
        self._repository = repository_of(self.workspace)
        # What the user's file keeps about this project, under its folder or its repository's.
        folders = dict.fromkeys([self._repository or self.workspace, self.workspace])
        self._project = [each for f in folders for each in for_folder(self._projects, f)]

        managed = [MANAGED_FOLDER / "managed-settings.json"]
        managed += sorted(MANAGED_FOLDER.glob("managed-settings.d/*.json"))
        self._managed = list(map(read_other_settings, managed))
        self._user, self._shared, self._local = (
            read_other_settings(home_folder("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json"),
            read_other_settings(self.workspace / ".claude" / "settings.json"),
            read_other_settings(self.workspace / ".claude" / "settings.local.json"),
        )
        self._every_file = [self._user, *self._project, self._shared, self._local, *self._managed]
        if self._repository:
            names = ("settings.json", "settings.local.json")
            at_root = (self._repository / ".claude" / name for name in names)
            self._every_file += map(read_other_settings, at_root)

    def entries(self) -> Table:
        entries = super().entries()
        for project in () if self._is_project_file else self._project:
            entries = entries | table(project, self.key)
        return entries

    def is_off(self, name: str, entry: Table) -> bool:
        keys = ["disabledMcpServers"] + ["disabledMcpjsonServers"] * self._is_project_file
        refused = {_plain(n) for file in self._every_file for k in keys for n in texts(file, k)}
        return (
            super().is_off(name, entry)
            or _plain(name) in refused
            or not self._passes_server_rules(name, self.variables(entry).expand(entry))
            or "*" in self.excluded_tools(name, entry)
        )

    def missing_approval(self, name: str) -> str:
        if not self._is_project_file:
            return ""
        files = self._trusted_files
        named = {_plain(each) for file in files for each in texts(file, "enabledMcpjsonServers")}
        for_all = [f[key] for f in files if (key := "enableAllProjectMcpServers") in f]
        if _plain(name) in named or (for_all and is_true(for_all[-1])):
            return ""
        return f"Claude Code has not approved it. Run `claude` in {self.workspace} to do so"

    def variables(self, entry: Table) -> Variables:
        return Variables(self.workspace, os.environ | self._settings_environment)

    def inherited(self, environment: Mapping[str, str]) -> dict[str, str]:
        project = {"CLAUDE_PROJECT_DIR": str(self.workspace)}
        return {**environment, **self._settings_environment, **project}

    def excluded_tools(self, name: str, entry: Table) -> tuple[str, ...]:
        """Add the tools that a permission rule denies, or wants the user asked about."""
        globs = list(super().excluded_tools(name, entry))
        prefix = f"mcp__{_plain(name)}"
        for file in self._every_file:
            permissions = table(file, "permissions")
            for rule in texts(permissions, "deny") + texts(permissions, "ask"):
                # The rule may be cut into a server's part and a tool's at any `__`.
                cuts = [(rule[: m.start()], rule[m.end() :]) for m in re.finditer("__", rule)]
                for server, tool in [(rule, "*"), *cuts]:
                    if fnmatchcase(prefix, server):
                        globs.append(tool.replace("_", "[!a-zA-Z0-9-]"))
        return tuple(globs)

    def list_timeout(self, entry: Table) -> Timeout:
        return Timeout(self._seconds_in("MCP_TIMEOUT"), 30, "MCP_TIMEOUT")

    def call_timeout(self, entry: Table) -> Timeout:
        own = positive_number(entry, "timeout") / 1000
        seconds = own if own >= 1 else self._seconds_in("MCP_TOOL_TIMEOUT")
        setting = "MCP_TOOL_TIMEOUT" if own < 1 and seconds else "timeout"
        idle_s = self._seconds_in("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT")
        usual_s = _IDLE_REMOTE_S if entry.get("url") else _IDLE_STDIO_S
        return Timeout(seconds, idle_s or usual_s, setting)

    def _seconds_in(self, variable: str) -> float:
        return positive_number(os.environ | self._settings_environment, variable) / 1000

    @cached_property
    def _settings_environment(self) -> dict[str, str]:
        return {k: v for file in self._trusted_files for k, v in strings(file, "env").items()}

    @cached_property
    def _trusted_files(self) -> list[Table]:
        """The settings that may approve a server or set its variables. A later one prevails."""
        folder = self.workspace.resolve()
        # Trust in a folder does not reach into a repository that is cloned below it.
        above = [f for f in folder.parents if f.is_relative_to(self._repository or folder.anchor)]
        projects = [each for f in (folder, *above) for each in for_folder(self._projects, f)]
        is_trusted = any(is_true(project.get("hasTrustDialogAccepted")) for project in projects)
        in_project = [self._shared, self._local] if is_trusted else []
        return [self._user, *self._project, *in_project, *self._managed]

    def _passes_server_rules(self, name: str, entry: Table) -> bool:
        """Apply an administrator's fixed list, `deniedMcpServers` and `allowedMcpServers`."""
        if os.path.exists(MANAGED_FOLDER / "managed-mcp.json"):
            return False
        denied = [rule for file in self._every_file for rule in tables(file, "deniedMcpServers")]
        if any(_matches(rule, name, entry) for rule in denied):
            return False
        is_managed = any(is_true(f.get("allowManagedMcpServersOnly")) for f in self._managed)
        files = self._managed if is_managed else self._every_file
        files = [file for file in files if file.get("allowedMcpServers") is not None]
        allowed = [rule for file in files for rule in tables(file, "allowedMcpServers")]
        # Once any rule names a command or an address, a name is not enough for such a server.
        exact = [r for r in allowed if ("serverUrl" if entry.get("url") else "serverCommand") in r]
        return not files or any(_matches(rule, name, entry) for rule in exact or allowed)


def _matches(rule: Table, name: str, entry: Table) -> bool:
    if "serverCommand" in rule:
        return texts(rule, "serverCommand") == texts(entry, "command") + texts(entry, "args")
    if "serverUrl" in rule:
        pattern = re.sub(r"[?\[]", r"[\g<0>]", str(rule["serverUrl"]).lower())
        url = str(entry.get("url") or "").lower()
        has_path = "/" in pattern.partition("://")[2]
        return bool(url) and any(
            fnmatchcase(form, each)
            for form in (url, f"{url}/")
            for each in ([pattern] if has_path else [pattern, f"{pattern}/*"])
        )
    return rule.get("serverName") == name


def _plain(name: str) -> str:
    """Return a server's name as Claude Code writes it in a tool's."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)
