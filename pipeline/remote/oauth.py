"""Using a stored OAuth login, through the SDK's client. Nothing here can open a browser.

The SDK sends the access token to the login's exact address alone, refreshes it, and has processes
take turns at that, since a refresh token may work only once. `oauth_login.py` makes the logins.
"""

import os
import re
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from ...schemas.errors import InputError
from ...schemas.server import ServerConfig
from .credentials import is_loopback, tls_context

# A scope that is safe to repeat in a command. The server chooses them.
_PLAIN_SCOPE = re.compile(r"\w[\w:./-]{,99}", re.ASCII)
_MOST_SCOPES = 20


class _Store(FileOAuthStore):
    """Does not make its folder again for a connection that outlives a logout."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder, encryption_key=None)  # a key would lie beside the file
        self._folder = folder

    async def get(self, key: StoreKey) -> str | None:
        return await super().get(key) if os.path.isdir(self._folder) else None


def user_auth(
    server: ServerConfig, settings: ServerSettings | None = None, steps: OAuthSteps | None = None
) -> UserAuth:
    """Return the `auth` of an HTTP client, for the login in the folder `server.login`."""
    tls = tls_context(server.verify, server.client_cert)
    uses_proxy = not is_loopback(urlsplit(server.url).hostname or "")
    app = OAuthApp(
        "mulu",
        store=_Store(server.login),
        server_settings={server.url: settings} if settings else None,
        steps=steps,
        http_client_factory=lambda: httpx2.AsyncClient(
            headers={"User-Agent": "mulu"}, verify=tls, trust_env=uses_proxy
        ),
    )
    return app.auth(server.url, user_id="owner")


async def explained(server: ServerConfig, error: OAuthError) -> InputError:
    """Return why a login did not serve for a request, with the command that puts it right."""
    login = server.command_line("login")
    if error.reason == "store_failed":
        remedy = f"If it is damaged, run `{server.command_line('logout')}`, then `{login}`"
        return InputError("the file of its login cannot be read or written", remedy=remedy)
    if isinstance(error, OAuthUnavailableError):
        cause = f"its login cannot be renewed just now: {cause_of(server, error)}"
        return InputError(cause, remedy="Try again later")
    if not isinstance(error, AuthorizationRequiredError) or error.reason == "token_rejected":
        return InputError(f"its login failed: {cause_of(server, error)}", remedy=f"Run `{login}`")
    if error.auth and error.challenge and error.challenge.insufficient_scope:
        scopes = dict.fromkeys([*(await error.auth.status()).scopes, *error.challenge.scopes])
        plain = list(filter(_PLAIN_SCOPE.fullmatch, scopes))[:_MOST_SCOPES]
        options = " ".join(f"--scope {scope}" for scope in plain)
        remedy = f"Run `{login}` with the scopes that it needs"
        return InputError(f"its login lacks a scope, and needs `{options}`", remedy=remedy)
    return InputError("its login has lapsed", remedy=f"Run `{login}`")


def cause_of(server: ServerConfig, error: OAuthError) -> str:
    """Return the SDK's first sentence. The others tell a programmer what to set."""
    said = str(error).partition(". ")[0]
    if isinstance(error.__cause__, httpx2.ConnectError):  # such as a certificate that is refused
        said += f" ({error.__cause__})"
    said = server.redact(said)
    return said if said[1:2].isupper() else said[:1].lower() + said[1:]
