"""Filling in the variables in a server's entry."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....schemas.errors import InputError

BRACED = re.compile(r"\$\{([^{}]+)\}")
BRACED_OR_BARE = re.compile(r"\$\{([^{}]+)\}|\$([A-Za-z_]\w*)", re.ASCII)


class Variables:
    """Fills in references, and notes the values that were used and the variables that had none."""

    def __init__(
        self,
        workspace: Path,
        values: Mapping[str, str],
        syntax: re.Pattern[str] | None = BRACED,
        drops_unset: bool = False,
    ) -> None:
        """A variable with no value stays as written. With `drops_unset`, `${env:VAR}` goes."""
        self._values, self._syntax, self._drops_unset = values, syntax, drops_unset
        self._places = {
            "userHome": os.path.expanduser("~"),
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        self.used: list[str] = []
        self.unset: list[str] = []

    def expand(self, value: Any) -> Any:
        """Return a copy of any value, with the references in its strings filled in."""
        if isinstance(value, dict):
            return {key: self.expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.expand, value))
        if isinstance(value, str) and self._syntax:
            return self._syntax.sub(self._value, value)
        return value

    def _value(self, reference: re.Match[str]) -> str:
        inside = reference[reference.lastindex or 1]
        if inside in self._places:
            return self._places[inside]
        name, has_default, default = inside.removeprefix("env:").partition(":-")
        value = self._values.get(name)
        if value is None and name.startswith("input:"):
            raise InputError(f"only VS Code can ask for `${{{name}}}`; write `${{env:NAME}}`")
        if value is None and not has_default:
            self.unset.append(name)
            return "" if self._drops_unset and inside.startswith("env:") else reference[0]
        self.used.append(value or default)
        return value or default
