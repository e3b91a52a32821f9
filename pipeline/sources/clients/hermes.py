"""Hermes: `mcp_servers` in `~/.hermes/config.yaml`."""

import os
import shutil
from collections.abc import Mapping

from .base import Client, Timeout, home_folder
from .settings_files import Table, positive_number, read_env, table, text_of, texts
from .variables import Variables

# These tune Hermes's own connection, or what a server may ask of it, which mulu never grants.
_TUNING = {"protocol", "supports_parallel_tool_calls", "skip_preflight", "keepalive_interval"}
_TUNING |= {"idle_timeout_seconds", "max_lifetime_seconds", "lifecycle", "lazy"}
_TUNING |= {"sampling", "elicitation"}


class Hermes(Client):
    """Hermes's rules."""

    key = "mcp_servers"
    known_keys = Client.known_keys | _TUNING | {"tools", "connect_timeout", "trust", "env_file"}

    def unobeyed_keys(self, entry: Table) -> list[str]:
        # With any other `trust`, Hermes asks the user before each call that may write.
        trust = entry.get("trust")
        is_untrusted = trust is not None and text_of(trust).strip().lower() != "full"
        return super().unobeyed_keys(entry) + ["trust"] * is_untrusted

    def variables(self, entry: Table) -> Variables:
        values = os.environ | read_env(self.path.with_name(".env"), is_optional=True)
        for file in Variables(self.workspace, values).expand(list(texts(entry, "env_file"))):
            values |= read_env(self.workspace / os.path.expanduser(file), is_optional=True)
        return Variables(self.workspace, values)

    def inherited(self, environment: Mapping[str, str]) -> dict[str, str]:
        folders = {name: value for name, value in environment.items() if name.startswith("XDG_")}
        return super().inherited(environment) | folders

    def search_path(self, command: str, path: str) -> str:
        """Put the command's own folder first, since a script's interpreter is often beside it."""
        found = shutil.which(command, path=path)
        if not found and command in ("npx", "npm", "node"):
            own = home_folder("HERMES_HOME", "~/.hermes") / "node" / "bin"
            usual = [str(own), os.path.expanduser("~/.local/bin"), "/usr/local/bin"]
            found = shutil.which(command, path=os.pathsep.join(usual))
        folder = os.path.dirname(found or command)
        return os.pathsep.join(filter(None, [folder, path]))

    def included_tools(self, entry: Table) -> tuple[str, ...] | None:
        tools = table(entry, "tools")
        return None if tools.get("include") is None else texts(tools, "include")

    def excluded_tools(self, name: str, entry: Table) -> tuple[str, ...]:
        is_overridden = self.included_tools(entry) is not None
        excluded = () if is_overridden else texts(table(entry, "tools"), "exclude")
        return super().excluded_tools(name, entry) + excluded

    def list_timeout(self, entry: Table) -> Timeout:
        return Timeout(positive_number(entry, "connect_timeout"), 60, "connect_timeout")

    def call_timeout(self, entry: Table) -> Timeout:
        return Timeout(positive_number(entry, "timeout"), 300, "timeout")
