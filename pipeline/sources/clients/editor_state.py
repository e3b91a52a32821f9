"""What VS Code and Cursor keep of the choices made in their windows.

Each has a SQLite file for the user and one for every workspace, with JSON values by key. Neither
documents these, so they only ever keep a server from starting.
"""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ....schemas.errors import InputError
from .base import home_folder, same_folder


class EditorState:
    """One editor's files for the user and for a workspace. It has none if it is not installed."""

    def __init__(self, editor: str, workspace: Path) -> None:
        user = settings_folder() / editor / "User"
        self.files = list(user.glob("globalStorage/state.vscdb"))
        if editor == "Code":  # where newer versions keep which folders are trusted
            self.files += Path.home().glob(".vscode-shared/sharedStorage/state.vscdb")
        for described in user.glob("workspaceStorage/*/workspace.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):  # it is not of one folder
                address = json.loads(described.read_bytes())["folder"]
                if same_folder(unquote(urlsplit(address).path), workspace):
                    self.files += described.parent.glob("state.vscdb")

    def items(self, key: str) -> list[Any]:
        """Return the items of the lists under a key, the user's first. Raises InputError."""
        values = self.values(key)
        if not all(isinstance(value, list) for value in values):
            raise InputError(f"its client's `{key}` cannot be read")
        return [item for value in values for item in value]

    def values(self, key: str) -> list[Any]:
        """Return what each file has under a key, the user's first. Raises InputError."""
        values: list[Any] = []
        for path in self.files:
            try:
                with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                    rows = database.execute("SELECT value FROM ItemTable WHERE key = ?", [key])
                    values += [json.loads(value) for (value,) in rows]
            except (sqlite3.Error, ValueError, TypeError):
                raise InputError(f"{path}, which its client also reads, cannot be read") from None
        return values


def settings_folder() -> Path:
    """Return the folder in which desktop programs keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return home_folder("XDG_CONFIG_HOME", "~/.config").absolute()
