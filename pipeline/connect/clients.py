"""Where each client keeps its servers and its skills, and its command that adds a server."""

import json
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tomli_w
import yaml

from ...schemas.errors import InputError
from ..sources.clients.base import home_folder
from ..sources.clients.settings_files import Table, read_other_settings, table

_TIMEOUT_S = 120
_QUOTED_CHARS = 400


class AgentClient(NamedTuple):
    """A client, as it is set up for this user."""

    title: str
    # The user's own settings, and their table of servers.
    file: Path
    key: str
    skills: Path
    # How to have it load a new server.
    reload: str
    # Its own program, and the arguments that add a server, given a name and a command.
    program: str = ""
    adding: Callable[[str, Sequence[str]], list[str]] = lambda name, command: []

    def entries(self) -> dict[str, Table]:
        """Return its servers by name. Raises InputError if its settings cannot be read."""
        entries = table(read_other_settings(self.file), self.key)
        return {str(n): entry if isinstance(entry, dict) else {} for n, entry in entries.items()}

    def entry_text(self, name: str, command: Sequence[str]) -> str:
        """Write a server's entry in the format of its settings."""
        document = {self.key: {name: {"command": command[0], "args": list(command[1:])}}}
        if self.file.suffix == ".yaml":
            return yaml.safe_dump(document, allow_unicode=True, sort_keys=False).rstrip()
        if self.file.suffix == ".toml":
            return tomli_w.dumps(document).rstrip()
        return json.dumps(document, indent=2, ensure_ascii=False)

    def can_add(self) -> bool:
        """Tell whether it has a command that adds a server, and that is installed."""
        return bool(self.program and shutil.which(self.program))

    def add(self, name: str, command: Sequence[str]) -> None:
        """Add a server through its own command. Raises InputError, with what that said."""
        try:
            done = subprocess.run(
                [self.program, *self.adding(name, command)],
                # Each question gets its usual answer: offer every tool, and overwrite nothing.
                input=b"\n" * 3,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"`{self.program} mcp add` did not end in {_TIMEOUT_S} s") from None
        except OSError as error:
            raise InputError(f"`{self.program}` cannot be run ({error.strerror})") from None
        # Hermes exits 0 also when it has given up.
        if done.returncode or name not in self.entries():
            said = " ".join(done.stdout.decode(errors="replace").split())[-_QUOTED_CHARS:]
            outcome = "failed" if done.returncode else f"left no such entry in {self.file}"
            cause = f"`{self.program} mcp add` {outcome}" + f" (it said: {said})" * bool(said)
            raise (InputError if done.returncode else Unconfirmed)(cause)


class Unconfirmed(InputError):
    """A client's command reported success, but the entry is not where it was expected."""


def _hermes() -> AgentClient:
    home = home_folder("HERMES_HOME", "~/.hermes")
    with suppress(OSError, ValueError):  # `hermes profile use` moves its settings and its skills
        profile = (home / "active_profile").read_text(encoding="utf-8").strip()
        if profile not in ("", "default") and (home / "profiles" / profile).is_dir():
            home = home / "profiles" / profile
    return AgentClient(
        "Hermes",
        home / "config.yaml",
        "mcp_servers",
        home / "skills",
        "run /reload-mcp in Hermes",
        "hermes",
        lambda name, line: ["mcp", "add", name, "--command", line[0], "--args", *line[1:]],
    )


def _claude() -> AgentClient:
    return AgentClient(
        "Claude Code",
        home_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
        "mcpServers",
        home_folder("CLAUDE_CONFIG_DIR", "~/.claude") / "skills",
        "start a new session of Claude Code",
        "claude",
        lambda name, line: ["mcp", "add", "--scope", "user", name, "--", *line],
    )


def _codex() -> AgentClient:
    return AgentClient(
        "Codex",
        home_folder("CODEX_HOME", "~/.codex") / "config.toml",
        "mcp_servers",
        Path.home() / ".agents" / "skills",
        "start a new session of Codex",
        "codex",
        lambda name, line: ["mcp", "add", name, "--", *line],
    )


def _cursor() -> AgentClient:
    home = Path.home() / ".cursor"
    return AgentClient("Cursor", home / "mcp.json", "mcpServers", home / "skills", "restart Cursor")


CLIENTS = {"hermes": _hermes, "claude": _claude, "codex": _codex, "cursor": _cursor}
