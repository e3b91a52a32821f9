"""Codex: `mcp_servers` in a `.codex/config.toml`, the user's or a project's."""

import os
from collections.abc import Mapping
from pathlib import Path

from ....schemas.settings import DEFAULT_TIMEOUT_S
from ...remote.credentials import secret
from .base import Client, Timeout, for_folder, home_folder, repository_of, same_folder
from .settings_files import Table, positive_number, read_other_settings, strings, table, texts
from .variables import Variables

REQUIREMENTS = Path("/etc/codex/requirements.toml")
_OBEYED = {"env_vars", "bearer_token_env_var", "http_headers", "env_http_headers", "tools"}
_OBEYED |= {"startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"}
_OBEYED |= {"enabled_tools", "disabled_tools", "default_tools_approval_mode"}
_TUNING = {"required", "supports_parallel_tool_calls", "scopes", "oauth_resource"}
# In any other mode, the user wants to be asked before a call.
_UNASKED = (None, "auto", "approve")


class Codex(Client):
    """Codex's rules."""

    key = "mcp_servers"
    known_keys = Client.known_keys | _OBEYED | _TUNING
    project_folder = ".codex"

    def __init__(self, path: Path, document: Table, catalog_folder: Path) -> None:
        super().__init__(path, document, catalog_folder)
        home = home_folder("CODEX_HOME", "~/.codex")
        is_users = same_folder(str(home), path.parent)
        self._is_project_file = path.parent.name == self.project_folder and not is_users
        self._user = (
            read_other_settings(home / "config.toml") if self._is_project_file else document
        )
        if is_users:
            self.workspace = catalog_folder

    def entries(self) -> Table:
        """Return the file's servers. A trusted project's keys go over the user's for each one."""
        layers = [self._user]
        if self._is_project_file:
            layers.append(self.document)
        elif self._is_trusted():
            layers.append(read_other_settings(self.workspace / ".codex" / "config.toml"))
        return {
            name: {k: v for layer in layers for k, v in table(layer, self.key, name).items()}
            if isinstance(entry, dict)
            else entry
            for name, entry in super().entries().items()
        }

    def is_off(self, name: str, entry: Table) -> bool:
        required = read_other_settings(REQUIREMENTS)
        identity = table(required, self.key, name, "identity")
        is_listed = identity and all(entry.get(key) == value for key, value in identity.items())
        return super().is_off(name, entry) or (self.key in required and not is_listed)

    def missing_approval(self, name: str) -> str:
        if not self._is_project_file or self._is_trusted():
            return ""
        return f"Codex does not trust its project. Run `codex` in {self.workspace} to do so"

    def unobeyed_keys(self, entry: Table) -> list[str]:
        key = "default_tools_approval_mode"
        return super().unobeyed_keys(entry) + [key] * (entry.get(key) not in _UNASKED)

    def variables(self, entry: Table) -> Variables:
        return Variables(self.workspace, {}, syntax=None)

    def standard_entry(self, entry: Table) -> Table:
        headers = strings(entry, "http_headers")
        for header, variable in strings(entry, "env_http_headers").items():
            if os.environ.get(variable, "").strip():
                headers[header] = secret(variable)
        for variable in texts(entry, "bearer_token_env_var"):
            headers["Authorization"] = f"Bearer {secret(variable)}"
        return entry | {"headers": headers}

    def inherited(self, environment: Mapping[str, str]) -> dict[str, str]:
        zone = {"TZ": environment["TZ"]} if "TZ" in environment else {}
        return super().inherited(environment) | zone

    def own_environment(self, entry: Table) -> dict[str, str]:
        passed = {name: os.environ[name] for name in texts(entry, "env_vars") if name in os.environ}
        return passed | super().own_environment(entry)

    def included_tools(self, entry: Table) -> tuple[str, ...] | None:
        return texts(entry, "enabled_tools") if "enabled_tools" in entry else None

    def excluded_tools(self, name: str, entry: Table) -> tuple[str, ...]:
        tools = {tool: table(entry, "tools", tool) for tool in table(entry, "tools")}
        withheld = tuple(
            tool
            for tool, keys in tools.items()
            if keys.get("approval_mode") not in _UNASKED or keys.get("enabled") is False
        )
        return super().excluded_tools(name, entry) + texts(entry, "disabled_tools") + withheld

    def list_timeout(self, entry: Table) -> Timeout:
        seconds = positive_number(entry, "startup_timeout_sec")
        seconds = seconds or positive_number(entry, "startup_timeout_ms") / 1000
        # Codex's own default, of 10 s, is for the start alone.
        return Timeout(seconds, DEFAULT_TIMEOUT_S, "startup_timeout_sec")

    def call_timeout(self, entry: Table) -> Timeout:
        return Timeout(positive_number(entry, "tool_timeout_sec"), 60, "tool_timeout_sec")

    def _is_trusted(self) -> bool:
        projects = table(self._user, "projects")
        folders = (self.workspace, repository_of(self.workspace) or self.workspace)
        levels = [each.get("trust_level") for f in folders for each in for_folder(projects, f)]
        return levels[:1] == ["trusted"]
