"""VS Code, Cursor and Claude Desktop, whose rules differ little from the common ones."""

import os

from .base import Client
from .settings_files import Table, table, tables, text_of
from .variables import Variables


class VsCode(Client):
    """`.vscode/mcp.json`, or the `mcp` table of the editor's settings.json."""

    key = "servers"
    project_folder = ".vscode"
    known_keys = Client.known_keys | {"gallery", "dev", "sandboxEnabled", "sandbox"}

    @property
    def _settings(self) -> Table:
        return self.document | table(self.document, "mcp")

    def entries(self) -> Table:
        return table(self._settings, self.key)

    def unobeyed_keys(self, entry: Table) -> list[str]:
        return super().unobeyed_keys(entry) + ["sandboxEnabled"] * bool(entry.get("sandboxEnabled"))

    def variables(self, entry: Table) -> Variables:
        defaults = {
            f"input:{each.get('id')}": text_of(each["default"])
            for each in tables(self._settings, "inputs")
            if "default" in each
        }
        return Variables(self.workspace, os.environ | defaults, drops_unset=True)


class Cursor(Client):
    """`.cursor/mcp.json`."""

    project_folder = ".cursor"


class ClaudeDesktop(Client):
    """`claude_desktop_config.json`, which has no variables."""

    def variables(self, entry: Table) -> Variables:
        return Variables(self.workspace, {}, syntax=None)
