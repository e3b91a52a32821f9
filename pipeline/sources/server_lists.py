"""The MCP servers in a client's own settings, as that client would start them.

The files are read whenever a server is needed, and no message quotes a value from them. What
differs between clients is in `clients/`.
"""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from ...schemas.errors import InputError
from ...schemas.server import SOURCE_TIMEOUT, ServerConfig
from ...schemas.settings import Settings, Source
from .clients import claude_code, gemini
from .clients.base import Client, Timeout
from .clients.codex import Codex
from .clients.editors import ClaudeDesktop, Cursor, VsCode
from .clients.hermes import Hermes
from .clients.settings_files import Table, parse_yaml, read_settings, strings, table, text_of, texts

_MULU = re.compile(r"(?:.*/)?mulu(?:\.pipeline\.cli|\[.*\])?")
# Other headers hold settings, such as `X-Project-Key`, whose values a result must keep.
_SECRET_HEADER = re.compile(
    r"(auth|authorization|cookie|password|secret|token|(access|api|secret|subscription).?key)$",
    re.IGNORECASE,
)


class ServerList:
    """One client's file. Raises InputError if it cannot be read."""

    def __init__(self, settings: Settings, source: Source) -> None:
        self._settings, self._source = settings, source
        path = settings.resolve(source.servers or "")
        document = read_settings(path)
        self._client = _client_of(path, document)(path, document, settings.folder)
        self._entries = {str(name): e for name, e in self._client.entries().items() if name != ""}

    @property
    def names(self) -> list[str]:
        """The servers that the client would start, but for mulu itself."""
        return list(filter(self.has, self._entries))

    @property
    def remote_names(self) -> list[str]:
        """Those of `names` that have an address, and not a command."""
        entries = {n: e for n in self.names if isinstance(e := self._entries[n], dict)}
        return [name for name, e in entries.items() if e.get("url") or e.get("httpUrl")]

    @property
    def withheld(self) -> dict[str, str]:
        """The other servers, each with what it awaits. That is empty if it is switched off."""
        reasons = {name: self._reason_to_withhold(name) for name in self._entries}
        return {name: reason for name, reason in reasons.items() if reason is not None}

    def has(self, name: str) -> bool:
        """Tell whether a server is among `names`."""
        return name in self._entries and self._reason_to_withhold(name) is None

    def server(self, name: str) -> ServerConfig:
        """Return one server's settings, with its variables filled in. Raises InputError."""
        client, entry = self._client, self._entries[name]
        if not isinstance(entry, dict):
            raise InputError("its entry is not a table of settings")
        if client.is_off(name, entry):  # which raises what `has` left to be reported here
            raise InputError("its client has switched it off")
        if keys := client.unobeyed_keys(entry):
            raise InputError(
                f"it is not started, since mulu cannot obey its `{'`, `'.join(keys)}`; remove "
                "that, or give the server a [[source]] of its own"
            )
        variables = client.variables(entry)
        entry = client.standard_entry(variables.expand(entry))
        list_timeout_s, list_setting = self._timeout(client.list_timeout(entry))
        call_timeout_s, call_setting = self._timeout(client.call_timeout(entry))
        return ServerConfig(
            (self._source.name, name),
            list_timeout_s,
            call_timeout_s,
            list_timeout_setting=list_setting,
            call_timeout_setting=call_setting,
            include=client.included_tools(entry),
            exclude=client.excluded_tools(name, entry),
            substituted=tuple(variables.used),
            unset=tuple(dict.fromkeys(variables.unset)),
            **(_http(entry) if entry.get("url") else self._stdio(entry)),
        )

    def _reason_to_withhold(self, name: str) -> str | None:
        entry = self._entries[name]
        try:
            if isinstance(entry, dict) and (
                _is_mulu(name, entry) or self._client.is_off(name, entry)
            ):
                return ""
        except InputError:
            pass  # `server` reports it, for this one alone
        return self._client.missing_approval(name) or None

    def _timeout(self, timeout: Timeout) -> tuple[float, str]:
        """Choose the client's setting, or else the source's, or else the client's default."""
        if not timeout.setting or (self._source.timeout_s and not timeout.seconds):
            return self._source.timeout_s or timeout.default_s, SOURCE_TIMEOUT
        place = "the environment" if timeout.setting.isupper() else self._source.servers
        return timeout.seconds or timeout.default_s, f"`{timeout.setting}` in {place}"

    def _stdio(self, entry: Table) -> dict[str, Any]:
        if not isinstance(command := entry.get("command"), str) or not command.strip():
            raise InputError("its entry has no `command` or `url`")
        client = self._client
        line = tuple(map(os.path.expanduser, (command.strip(), *_arguments(entry))))
        own, secrets = client.own_environment(entry), _own_secrets(self._settings)
        inherited = client.inherited({k: v for k, v in os.environ.items() if k not in secrets})
        path = own.pop("PATH", inherited.get("PATH", os.defpath))
        return {
            "command": line,
            "inherited": tuple((inherited | {"PATH": client.search_path(line[0], path)}).items()),
            "env": tuple(own.items()),
            "cwd": str(client.workspace / os.path.expanduser(text_of(entry.get("cwd") or ""))),
        }


def _client_of(path: Path, document: Table) -> type[Client]:
    """Tell whose file this is, by its name or else by its keys."""
    if "mcp_servers" in document:
        return Codex if path.suffix.lower() == ".toml" else Hermes
    if path.name == claude_code.USER_FILE or ("projects" in document and path.suffix == ".json"):
        return claude_code.ClaudeCode
    if "mcpServers" not in document:
        if "servers" in document or "servers" in table(document, "mcp"):
            return VsCode
        raise InputError("it has no `mcp_servers`, `mcpServers` or `servers`")
    if path.name == claude_code.PROJECT_FILE:
        return claude_code.ClaudeCode
    entries = [entry for entry in table(document, "mcpServers").values() if isinstance(entry, dict)]
    if (
        "gemini" in f"{path.parent.name}/{path.name}".lower()
        or path.name == "settings.json"
        or document.keys()
        & {"mcp", "tools", "allowMCPServers", "excludeMCPServers", "excludeTools"}
        or any(entry.keys() & gemini.OWN_KEYS for entry in entries)
    ) and path.parent.name != Cursor.project_folder:
        return gemini.Gemini
    if path.name == "claude_desktop_config.json":
        return ClaudeDesktop
    return Cursor if path.parent.name == Cursor.project_folder else Client


def _arguments(entry: Table) -> tuple[str, ...]:
    """Return `args`, which Hermes also takes as a quoted list or a shell's line."""
    if isinstance(line := entry.get("args"), str):
        try:
            entry = {"args": parse_yaml(line) if line[:1] == "[" else shlex.split(line)}
        except (InputError, ValueError):
            raise InputError("its `args` cannot be split; write a list") from None
    return texts(entry, "args")


def _http(entry: Table) -> dict[str, Any]:
    if not re.match("https?://", url := text_of(entry["url"]).strip(), re.IGNORECASE):
        raise InputError("its `url` is not an http:// or https:// address")
    verify = entry.get("ssl_verify", True)
    certificate = texts(entry, "client_cert") + texts(entry, "client_key")
    headers = tuple((name, value.strip()) for name, value in strings(entry, "headers").items())
    return {
        "url": url,
        "headers": headers,
        "secrets": tuple(value for name, value in headers if _SECRET_HEADER.search(name)),
        "scopes": _scopes(entry),
        "sse": "sse" in (entry.get("type"), entry.get("transport")),
        "verify": os.path.expanduser(verify) if isinstance(verify, str) else verify is not False,
        "client_cert": (*map(os.path.expanduser, certificate[:2]), *certificate[2:]),
    }


def _scopes(entry: Table) -> tuple[str, ...]:
    """Return the scopes to which the owner has limited the client's own login, if any."""
    oauth = entry["oauth"] if isinstance(entry.get("oauth"), dict) else {}
    listed = (*texts(entry, "scopes"), *texts(oauth, "scopes"), *texts(oauth, "scope"))
    return tuple(" ".join(listed).split())


def _is_mulu(name: str, entry: Table) -> bool:
    arguments = entry.get("args")
    line = [entry.get("command"), *(arguments if isinstance(arguments, list) else [arguments])]
    words = " ".join(map(text_of, line)).split()
    return name == "mulu" or ("serve" in words and any(map(_MULU.fullmatch, words)))


def _own_secrets(settings: Settings) -> set[str | None]:
    """Return the variables that hold mulu's secrets. A server gets one only by naming it."""
    names = {settings.embedding.api_key_env if settings.embedding else None}
    if engine := settings.engine:
        names |= {engine.token_env, engine.password_env}
    for source in settings.sources.values():
        names |= {source.token_env, *source.headers_env.values()}
    return names
