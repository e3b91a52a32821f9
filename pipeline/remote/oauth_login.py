"""Logging in to an MCP server by OAuth's authorization code flow, and logging out.

The SDK listens on loopback for the browser to come back. A browser on another machine cannot
reach that port, so the user pastes the address where it ended, and that is passed to the listener.
"""

import asyncio
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.oauth import (
    Discovery,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    authorize_in_browser,
)

from ...schemas.errors import InputError
from ...schemas.logins import Login, LoginRequest
from ...schemas.server import ServerConfig
from .credentials import context_without_authorities, secret
from .login_files import LoggedIn, make_login_folder, read_login, write_login
from .oauth import cause_of, explained, user_auth

WAIT_S = 600
# By the SDK's reason for a failure.
_REMEDIES = {
    "metadata_not_found": "Check its `url`; it may need a token, or no login at all",
    "insecure_server_url": "Give it an https:// `url`",
    "port_unavailable": "Free that port, or give another `--port`",
    "network_error": "Check its `url` and the network",
}


class _Steps(OAuthSteps):
    """The SDK's steps, with the owner's own client if there is one."""

    pending: PendingAuthorization

    def __init__(self, request: LoginRequest) -> None:
        self._request, variable = request, request.client_secret_env
        self._secret = secret(variable, in_header=False) if variable else None

    async def get_client(
        self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /
    ) -> RegisteredClient:
        """Give the client here and not in the settings, so that it is stored for the refreshes."""
        if not (client_id := self._request.client_id):
            return await super().get_client(ctx, discovery, scopes)
        issuer = discovery.authorization_server.issuer
        return RegisteredClient(issuer=issuer, client_id=client_id, client_secret=self._secret)

    async def start_authorization(self, *given: Any, **params: str | None) -> PendingAuthorization:
        self.pending = await super().start_authorization(*given, **params)
        return self.pending

    async def send_user(self, _local_address: str) -> None:
        """Send the user to the authorization server, and pass on what they paste, if anything."""
        if not (pasted := await _in_daemon_thread(self._request.visit, self.pending.url)):
            return
        query = pasted.strip(" \t\r\n\"'<>").partition("?")[2].partition("#")[0]
        path = pasted.partition("?")[0].rstrip("/")
        # The path tells which authorization server answered, as the SDK would check it.
        is_ours = path.endswith(httpx2.URL(self.pending.redirect_uri).path)
        if not is_ours or httpx2.QueryParams(query).get("state") != self.pending.state:
            raise OAuthError("The pasted address is cut short, or is from another login")
        tls = context_without_authorities()
        async with httpx2.AsyncClient(verify=tls, trust_env=False, timeout=None) as client:
            await client.get(f"{self.pending.redirect_uri}?{query}")


async def log_in(server: ServerConfig, request: LoginRequest) -> Login:
    """Store a login in the folder `server.login`. Raises InputError or OSError.

    An earlier login stays as it is unless this one succeeds.
    """
    folder, steps = Path(server.login), _Steps(request)
    settings = ServerSettings(
        scopes=request.scopes or server.scopes or None,
        redirect_uri=f"http://127.0.0.1:{request.port}/{{issuer_hash}}/callback",
    )
    make_login_folder(folder)
    earlier = read_login(folder)
    try:
        auth = user_auth(server, settings, steps)
        await authorize_in_browser(auth, open_url=steps.send_user, timeout=WAIT_S)
        tokens = await auth.get_tokens()
    except OAuthError as error:
        raise await _failure(server, error) from None
    if tokens is None:
        raise InputError("a logout came in between")
    write_login(folder, LoggedIn(server.name[1], server.url))
    if earlier and earlier.url != server.url:
        await _revoke(replace(server, url=earlier.url))
    (source, name), issuer = server.name, tokens.authorization_server.issuer
    return Login(source, name or None, issuer, list(tokens.scopes), bool(tokens.refresh_token))


async def log_out(server: ServerConfig) -> bool:
    """Delete the folder `server.login`, and tell whether its tokens were revoked too."""
    try:
        return await _revoke(server)
    finally:
        shutil.rmtree(server.login)


async def _revoke(server: ServerConfig) -> bool:
    try:
        return await user_auth(server).delete_tokens()
    except (OAuthError, InputError):
        return False


async def _failure(server: ServerConfig, error: OAuthError) -> InputError:
    """Return why a login could not be made, with the way out."""
    login = server.command_line("login")
    if error.reason == "store_failed":
        return await explained(server, error)
    if isinstance(error, PreRegistrationRequiredError):
        options = f"--client-id ID --port {httpx2.URL(error.redirect_uri).port}"
        return InputError(
            f"{error.issuer} does not let mulu register itself",
            remedy=f"Register an application there with the redirect address {error.redirect_uri}, "
            f"then run `{login} {options}`",
        )
    if error.reason == "access_denied":
        return InputError("access was denied in the browser")
    return InputError(cause_of(server, error), remedy=_REMEDIES.get(error.reason, ""))


async def _in_daemon_thread(visit: Callable[[str], str | None], address: str) -> str | None:
    """Call `visit` in a thread that may be left behind, since it may wait for input for ever."""
    future: Future[str | None] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(visit(address))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
