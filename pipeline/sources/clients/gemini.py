"""Gemini CLI: `mcpServers` in a `.gemini/settings.json`, the user's or a project's."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ....schemas.server import SECRET_NAME
from .base import Client, Timeout, home_folder, same_folder
from .settings_files import (
    Table,
    is_false,
    is_true,
    positive_number,
    read_env,
    read_other_settings,
    table,
    tables,
    texts,
)
from .variables import BRACED_OR_BARE, Variables

OWN_KEYS = frozenset({"httpUrl", "includeTools", "excludeTools", "trust"})
_SYSTEM_FOLDER = (
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
_TIMEOUT_S = 600


class Gemini(Client):
    """Gemini CLI's rules. A restriction counts in whichever of its settings files it stands."""

    known_keys = Client.known_keys | OWN_KEYS
    project_folder = ".gemini"

    def __init__(self, path: Path, document: Table, catalog_folder: Path) -> None:
        super().__init__(path, document, catalog_folder)
        self._home = home_folder("GEMINI_CLI_HOME", "~") / ".gemini"
        if same_folder(str(self._home), path.parent):
            self.workspace = catalog_folder
        self._is_project_file = same_folder(str(self.workspace / ".gemini"), path.parent)
        self._is_project_file &= not same_folder(str(self._home), path.parent)
        system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
        outside = [self._home / "settings.json", Path(system or f"{_SYSTEM_FOLDER}/settings.json")]
        self._outside_project = list(map(read_other_settings, outside))
        project = read_other_settings(self.workspace / ".gemini" / "settings.json")
        self._every_file = [document, project, *self._outside_project]

    def is_off(self, name: str, entry: Table) -> bool:
        id = name.strip().lower()
        for file in self._every_file:
            mcp = table(file, "mcp")
            allowed = texts(mcp, "allowed") + texts(file, "allowMCPServers")
            excluded = texts(mcp, "excluded") + texts(file, "excludeMCPServers")
            has_list = allowed or mcp.get("allowed") is not None
            if id in map(str.lower, excluded) or (has_list and id not in map(str.lower, allowed)):
                return True
            if is_false(table(file, "admin", "mcp").get("enabled")):
                return True
        switches = read_other_settings(self._home / "mcp-server-enablement.json")
        return (
            super().is_off(name, entry)
            or is_false(table(switches, id).get("enabled"))
            or "*" in self.excluded_tools(name, entry)
        )

    def missing_approval(self, name: str) -> str:
        if not self._is_project_file or self._is_trusted():
            return ""
        return f"Gemini CLI does not trust its folder. Run `gemini` in {self.workspace} to do so"

    def variables(self, entry: Table) -> Variables:
        files = [self.path.with_name(".env"), self._home / ".env"]
        if self._is_project_file:
            files.insert(1, self.workspace / ".env")
        first = next(filter(os.path.isfile, files), None)
        values = (read_env(first) if first else {}) | dict(os.environ)
        return Variables(self.workspace, values, BRACED_OR_BARE)

    def standard_entry(self, entry: Table) -> Table:
        return entry | {"url": entry.get("httpUrl") or entry.get("url")}

    def inherited(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in environment.items() if not SECRET_NAME.search(name)}

    def included_tools(self, entry: Table) -> tuple[str, ...] | None:
        if entry.get("includeTools") is None:
            return None
        return tuple(tool.partition("(")[0] for tool in texts(entry, "includeTools"))

    def excluded_tools(self, name: str, entry: Table) -> tuple[str, ...]:
        """Add the tools that the settings exclude everywhere, and those that a policy denies."""
        names = [*super().excluded_tools(name, entry), *texts(entry, "excludeTools")]
        for file in self._every_file:
            names += texts(table(file, "tools"), "exclude") + texts(file, "excludeTools")
        for folder in (self._home, self.workspace / ".gemini", Path(_SYSTEM_FOLDER)):
            for path in folder.glob("policies/*.toml"):
                for rule in tables(read_other_settings(path), "rule"):
                    if rule.get("decision") == "deny" and rule.get("mcpName", name) in (name, "*"):
                        names += texts(rule, "toolName") or ["*"] * ("mcpName" in rule)
        return tuple(n.removeprefix(f"{name}__").removeprefix(f"mcp_{name}_") for n in names)

    def list_timeout(self, entry: Table) -> Timeout:
        return self.call_timeout(entry)

    def call_timeout(self, entry: Table) -> Timeout:
        return Timeout(positive_number(entry, "timeout") / 1000, _TIMEOUT_S, "timeout")

    def _is_trusted(self) -> bool:
        """Apply the user's answer for the nearest folder. With none, ask whether one is needed."""
        answers = read_other_settings(self._home / "trustedFolders.json")
        workspace = self.workspace.resolve()
        for folder in (workspace, *workspace.parents):
            for path, answer in answers.items():
                if same_folder(os.path.dirname(path) if answer == "TRUST_PARENT" else path, folder):
                    return answer in ("TRUST_FOLDER", "TRUST_PARENT")
        switches = (table(file, "security", "folderTrust") for file in self._outside_project)
        return not any(is_true(switch.get("enabled")) for switch in switches)
