"""How to reach one MCP server. It holds secrets, so it is never stored or printed."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from urllib.parse import unquote

_SHORTEST_SECRET = 4
# An option, a file, a package or a plain word, which an error is of little use without.
_HARMLESS_ARGUMENT = re.compile(r"[-/.~@].*|.*\.(?:py|[cm]?js|ts|sh|jar)|[a-z_-]{,24}")
_SECRET_OPTION = re.compile(r"key|token|secret|pass|auth|cred", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class ServerConfig:
    """A stdio server if it has a `command`, and otherwise one at `url`."""

    # The source's name and the server's, which is empty if the source has only the one.
    name: tuple[str, str]
    list_timeout_s: float
    call_timeout_s: float
    command: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    cwd: str = ""
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    # Whether it is known to speak only the older HTTP+SSE transport.
    sse: bool = False
    # Whether to verify its certificate, or the file of the authorities to verify it by.
    verify: bool | str = True
    # The files of a client certificate and of its key, and the key's password.
    client_cert: tuple[str, ...] = ()
    # Globs over the names of its tools. `include` overrides `exclude`.
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    # The values that variables put into the settings above, and the variables that had none.
    substituted: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()
    # What a timeout's message tells the owner to raise.
    list_timeout_setting: str = "`timeout_s` in mulu.toml"
    call_timeout_setting: str = "`timeout_s` in mulu.toml"

    def offers(self, tool: str) -> bool:
        """Tell whether the owner's filters let a tool through."""
        globs = self.exclude if self.include is None else self.include
        is_named = any(tool == glob or fnmatchcase(tool, glob) for glob in globs)
        return is_named != (self.include is None)

    def redact(self, text: str) -> str:
        """Blank out all that may be a secret, since a server's errors can repeat its settings."""
        words = [word for argument in self.command for word in argument.split("=", 1)]
        values = [
            word
            for before, word in pairwise(words)
            if not _HARMLESS_ARGUMENT.fullmatch(word) or _SECRET_OPTION.search(before[-30:])
        ]
        values += [value for _, value in (*self.env, *self.headers)]
        values += [*self.substituted, *self.client_cert[2:]]
        values += [value.split()[-1] for value in values if " " in value.strip()]  # `Bearer KEY`
        for value in [self.url, *values]:  # in an address: a password, a query, a long segment
            for found in re.findall(r":([^:/@]+)@|[?&][^=&]*=([^&#]+)|/([\w%=-]{16,})", value):
                values += [*found, *map(unquote, found)]
        for value in sorted(set(values), key=len, reverse=True):
            text = text.replace(value, "***") if len(value) >= _SHORTEST_SECRET else text
        return text
