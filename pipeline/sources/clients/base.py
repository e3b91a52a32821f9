"""The rules that all clients share, which are also those of a list that is no known client's."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ....schemas.errors import InputError
from ....schemas.server import BASIC_VARIABLES
from ....schemas.settings import DEFAULT_TIMEOUT_S
from .settings_files import (
    Table,
    is_switched_off,
    positive_number,
    read_env,
    strings,
    table,
    texts,
)
from .variables import Variables

# Keys that change nothing of what is started or offered. Approving in advance is one: here, only
# the policy does that. So are those of OAuth, of which `mulu login` takes only the scopes.
_REMARKS = {"name", "title", "description", "comment", "note", "notes", "icon", "version"}
_APPROVALS_IN_ADVANCE = {"autoApprove", "alwaysAllow"}
_OBEYED = {"command", "args", "env", "envFile", "cwd", "url", "headers", "type", "transport"}
_SWITCHES = {"enabled", "disabled", "disabledTools"}
_TLS = {"ssl_verify", "client_cert", "client_key"}


class Timeout(NamedTuple):
    """One of a client's limits on time."""

    # As the owner set it, or 0.
    seconds: float
    default_s: float
    # The key or variable that sets it. It is empty if the client has none.
    setting: str


class Client:
    """A client's reading of one file. Its methods raise InputError for a faulty value."""

    # The table of servers.
    key = "mcpServers"
    # An entry with any other key is not started, since that key may be meant to restrict it.
    known_keys = frozenset(
        _OBEYED | _SWITCHES | _TLS | _REMARKS | _APPROVALS_IN_ADVANCE | {"timeout", "oauth", "auth"}
    )
    # The folder in which a project keeps this client's file.
    project_folder = ""

    def __init__(self, path: Path, document: Table, catalog_folder: Path) -> None:
        self.path, self.document = path, document
        is_in_project = self.project_folder and path.parent.name == self.project_folder
        # Where commands run.
        self.workspace = path.parent.parent if is_in_project else catalog_folder

    def entries(self) -> Table:
        """Return every server's entry by its name, whether or not it may be started."""
        return table(self.document, self.key)

    def is_off(self, name: str, entry: Table) -> bool:
        """Tell whether the owner has switched a server off, or refused it."""
        return is_switched_off(entry)

    def missing_approval(self, name: str) -> str:
        """Say what the owner must do before the client would start a server, if anything."""
        return ""

    def unobeyed_keys(self, entry: Table) -> list[str]:
        """Return the keys whose demands mulu cannot meet, or does not know."""
        return [
            str(key)
            for key, value in entry.items()
            if key not in self.known_keys
            and value is not None
            and not str(key).startswith(("_", "$", "//", "#", "x-"))  # comments, by custom
        ]

    def variables(self, entry: Table) -> Variables:
        """Return what fills in the references of an entry."""
        return Variables(self.workspace, os.environ, drops_unset=True)

    def standard_entry(self, entry: Table) -> Table:
        """Return an entry with the keys that most clients use, such as `url` and `headers`."""
        return entry

    def inherited(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the variables that a command gets without its entry naming them."""
        return {name: environment[name] for name in BASIC_VARIABLES if name in environment}

    def own_environment(self, entry: Table) -> dict[str, str]:
        """Return the variables that an entry gives its command."""
        variables: dict[str, str] = {}
        for file in texts(entry, "envFile"):
            variables |= read_env(self.workspace / os.path.expanduser(file))
        return variables | strings(entry, "env")

    def search_path(self, command: str, path: str) -> str:
        """Return the PATH to start a command with, given the one that it would have."""
        return path

    def included_tools(self, entry: Table) -> tuple[str, ...] | None:
        """Return globs for the only tools that may be offered, or None for all."""
        return None

    def excluded_tools(self, name: str, entry: Table) -> tuple[str, ...]:
        """Return globs for the tools that are never offered."""
        return texts(entry, "disabledTools")

    def list_timeout(self, entry: Table) -> Timeout:
        """Return the limit on starting a server and listing its tools."""
        return Timeout(0, DEFAULT_TIMEOUT_S, "")

    def call_timeout(self, entry: Table) -> Timeout:
        """Return the limit on a call. Some clients count seconds, and others milliseconds."""
        number = positive_number(entry, "timeout")
        return Timeout(number / 1000 if number >= 1000 else number, DEFAULT_TIMEOUT_S, "timeout")


def home_folder(variable: str, usual: str) -> Path:
    """Return the folder of a client's own settings, which a variable may move."""
    return Path(os.path.expanduser(os.environ.get(variable) or usual))


def same_folder(written: str, folder: Path) -> bool:
    """Tell whether a client's settings name a folder, by any path."""
    try:
        return os.path.isabs(written) and os.path.samefile(written, folder)
    except ValueError as error:
        raise InputError("a project's path is not valid") from error
    except OSError:
        return False


def for_folder(by_path: Table, folder: Path) -> list[Table]:
    """Return the tables that a client keeps under a folder's path."""
    return [table(by_path, path) for path in by_path if same_folder(path, folder)]


def repository_of(folder: Path) -> Path | None:
    """Return the root of the git repository that holds a folder."""
    folder = folder.resolve()
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)
