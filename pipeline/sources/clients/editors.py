"""VS Code, Cursor and Claude Desktop, whose rules differ little from the common ones."""

import os
import re
from functools import cached_property
from pathlib import Path

from .base import Client, same_folder
from .editor_state import EditorState, settings_folder
from .settings_files import Table, is_false, read_other_settings, table, tables, text_of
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

    @cached_property
    def _switches(self) -> dict[str, bool]:
        """Whether each of this file's servers is on, for those that the user has switched."""
        place = r"ws\d+" if self.path.parent.name == self.project_folder else "usrlocal"
        switches = {}
        for item in EditorState("Code", self.workspace).items("mcp.enablement"):
            match item:
                case [str(id), bool(is_on)] if found := re.match(rf"mcp\.config\.{place}\.", id):
                    switches[id[found.end() :]] = is_on
        return switches

    def is_off(self, name: str, entry: Table) -> bool:
        return super().is_off(name, entry) or not self._switches.get(name, True)

    def missing_approval(self, name: str) -> str:
        if self._is_trusted:
            return ""
        return f"VS Code does not trust its folder. Open {self.workspace} in VS Code to do so"

    @cached_property
    def _is_trusted(self) -> bool:
        """Whether VS Code would start this file's servers. It asks once, for the whole folder."""
        state = EditorState("Code", self.workspace)
        if self.path.parent.name != self.project_folder or not state.files:
            return True
        own = read_other_settings(settings_folder() / "Code" / "User" / "settings.json")
        if is_false(own.get("security.workspace.trust.enabled")):
            return True
        folders = self.workspace, *self.workspace.resolve().parents
        for model in state.values("content.trust.model.key"):
            for entry in tables(model, "uriTrustInfo") if isinstance(model, dict) else ():
                match entry:
                    case {"trusted": True, "uri": {"scheme": "file", "path": str(path)}}:
                        if any(same_folder(path, folder) for folder in folders):
                            return True
        return False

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
    """`.cursor/mcp.json`, the user's or a project's."""

    project_folder = ".cursor"

    def __init__(self, path: Path, document: Table, catalog_folder: Path) -> None:
        super().__init__(path, document, catalog_folder)
        self._is_project_file = not same_folder(os.path.expanduser("~"), self.workspace)
        self._state = EditorState(
            "Cursor", self.workspace if self._is_project_file else catalog_folder
        )

    def is_off(self, name: str, entry: Table) -> bool:
        keys = ("cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers")
        return super().is_off(name, entry) or any(self._is_listed(name, key) for key in keys)

    def missing_approval(self, name: str) -> str:
        is_asked = self._is_project_file and self._state.files
        if not is_asked or self._is_listed(name, "cursor/approvedProjectMcpServers"):
            return ""
        return f"Cursor has not approved it. Open {self.workspace} in Cursor to do so"

    def _is_listed(self, name: str, key: str) -> bool:
        """Tell whether a list of ids has the server's, which a hash of its entry may follow."""
        owner = (
            rf"project-\d+-{re.escape(self.workspace.name)}" if self._is_project_file else "user"
        )
        id = re.compile(rf"{owner}-{re.escape(name)}(:[^:]*)?")
        return any(id.fullmatch(str(item)) for item in self._state.items(key))


class ClaudeDesktop(Client):
    """`claude_desktop_config.json`, which has no variables."""

    def variables(self, entry: Table) -> Variables:
        return Variables(self.workspace, {}, syntax=None)
