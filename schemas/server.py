"""How to reach one MCP server. It holds secrets, so it is never stored or printed."""

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from urllib.parse import unquote

# All that a command gets of the environment, unless its client passes more or its settings do.
BASIC_VARIABLES = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER")
# In the name of an option or a variable whose value is likely to be a secret.
SECRET_NAME = re.compile(r"key|token|secret|pass|auth|cred", re.IGNORECASE)
SOURCE_TIMEOUT = "`timeout_s` in mulu.toml"
_SHORTEST_SECRET = 4
# An option, a file, a package or a plain word, which an error is of little use without.
_HARMLESS_ARGUMENT = re.compile(r"[-/.~@].*|.*\.(?:py|[cm]?js|ts|sh|jar)|[a-z_-]{,24}")


@dataclass(frozen=True, repr=False)
class ServerConfig:
    """A stdio server if it has a `command`, and otherwise one at `url`."""

    # The source's name and the server's, which is empty if the source has only the one.
    name: tuple[str, str]
    list_timeout_s: float
    call_timeout_s: float
    command: tuple[str, ...] = ()
    # The variables that its settings name. They go over those in `inherited`.
    env: tuple[tuple[str, str], ...] = ()
    cwd: str = ""
    inherited: tuple[tuple[str, str], ...] = ()
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    # Those values of `headers` that are credentials, and are blanked out of all that it sends.
    secrets: tuple[str, ...] = ()
    # The folder of its OAuth login, if it has one for this `url`; the scopes to ask for at a login.
    login: str = ""
    scopes: tuple[str, ...] = ()
    # Whether it is known to speak only the older HTTP+SSE transport.
    sse: bool = False
    # Whether to verify its certificate, or the file of the authorities to verify it by.
    verify: bool | str = True
    # The files of a client certificate and of its key, and the key's password.
    client_cert: tuple[str, ...] = ()
    # Globs over the names of its tools. `exclude` prevails.
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    # The values that variables put into the settings above, and the variables that had none.
    substituted: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()
    # What a timeout's message tells the owner to raise.
    list_timeout_setting: str = SOURCE_TIMEOUT
    call_timeout_setting: str = SOURCE_TIMEOUT

    @property
    def has_own_token(self) -> bool:
        """Whether its settings give it an `Authorization` header, and so it takes no login."""
        return any(name.lower() == "authorization" for name, _ in self.headers)

    def command_line(self, command: str) -> str:
        """Return a mulu command for this server, such as `mulu login mcp github`."""
        return shlex.join(["mulu", command, *filter(None, self.name)])

    def offers(self, tool: str) -> bool:
        """Tell whether the owner's filters let a tool through."""

        def is_named(globs: tuple[str, ...]) -> bool:
            return any(tool == glob or fnmatchcase(tool, glob) for glob in globs)

        return (self.include is None or is_named(self.include)) and not is_named(self.exclude)

    def redact(self, text: str) -> str:
        """Blank out all that may be a secret, since a server's errors can repeat its settings."""
        words = [word for argument in self.command for word in argument.split("=", 1)]
        values = [
            word
            for before, word in pairwise(words)
            if not _HARMLESS_ARGUMENT.fullmatch(word) or SECRET_NAME.search(before[-30:])
        ]
        values += [value for _, value in (*self.env, *self.headers)]
        values += [v for name, v in self.inherited if SECRET_NAME.search(name) or "://" in v]
        values += [*self.substituted, *self.client_cert[2:]]
        values += [value.split()[-1] for value in values if " " in value.strip()]  # `Bearer KEY`
        for value in [self.url, *values]:  # in an address: a password, a query, a long segment
            for found in re.findall(r":([^:/@]+)@|[?&][^=&]*=([^&#]+)|/([\w%=-]{16,})", value):
                values += [*found, *map(unquote, found)]
        for value in sorted(set(values), key=len, reverse=True):
            text = text.replace(value, "***") if len(value) >= _SHORTEST_SECRET else text
        return text
