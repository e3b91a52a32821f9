"""`login` and `logout`: which server of which source is meant, and what to say if that fails."""

import shutil
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from ...schemas.errors import InputError, LoginError, UsageError, WriteError
from ...schemas.logins import ForgottenLogin, Login, LoginRequest, Logout
from ...schemas.server import ServerConfig
from ...schemas.settings import DEFAULT_TIMEOUT_S, Settings, Source
from ..remote import oauth_login
from ..remote.login_files import LoggedIn, login_folder, login_folders, read_login
from ..remote.loop import BackgroundLoop
from .live_tools import server_of
from .server_lists import ServerList


def log_in(settings: Settings, source: str, name: str | None, request: LoginRequest) -> Login:
    """Log in to a server. `name` may be left out if the source has only one with a `url`."""
    if request.client_secret_env and not request.client_id:
        raise UsageError("A client's secret needs its id. Give `--client-id` too.")
    if not 0 <= request.port <= 65535:
        raise UsageError(f"There is no port {request.port}. Give one up to 65535.")
    try:
        server = _server_meant(settings, _source_named(settings, source), name)
        folder = login_folder(settings.state, *server.name)
        with closing(BackgroundLoop()) as loop:
            return loop.run(oauth_login.log_in(replace(server, login=str(folder)), request))
    except InputError as error:
        remedy = error.remedy or "Nothing has changed, and you can log in again"
        raise LoginError(f"The login failed: {error}. {remedy}.") from None
    except OSError as error:
        raise _write_error(settings, error) from None


def log_out(settings: Settings, source: str, name: str | None) -> Logout:
    """Forget a server's login, or all of a source's. Neither need still be configured."""
    folders = login_folders(settings.state, source)
    if not folders:
        _source_named(settings, source)
    try:
        forgotten = [
            _forget(settings, source, folder)
            for folder in folders
            if not name or folder == login_folder(settings.state, source, name)
        ]
    except InputError as error:
        raise LoginError(f"The logout failed: {error}. {error.remedy}.") from None
    except OSError as error:
        raise _write_error(settings, error) from None
    return Logout([login for login in forgotten if login])


def _forget(settings: Settings, source: str, folder: Path) -> ForgottenLogin | None:
    if (stored := read_login(folder)) is None:  # a login that was begun, and never finished
        shutil.rmtree(folder)
        return None
    server = replace(_as_logged_in(settings, source, stored), login=str(folder))
    with closing(BackgroundLoop()) as loop:
        return ForgottenLogin(source, stored.name or None, loop.run(oauth_login.log_out(server)))


def _as_logged_in(settings: Settings, source: str, stored: LoggedIn) -> ServerConfig:
    """Return a login's server, with its settings for TLS if it is still configured."""
    with suppress(KeyError, InputError):
        server = server_of(settings, settings.sources[source], stored.name)
        if server and server.url == stored.url:
            return server
    return ServerConfig((source, stored.name), DEFAULT_TIMEOUT_S, DEFAULT_TIMEOUT_S, url=stored.url)


def _source_named(settings: Settings, name: str) -> Source:
    live = {n: s for n, s in settings.sources.items() if s.kind == "tools" and (s.url or s.servers)}
    if name not in live:
        way_out = f"Name one of: {', '.join(live)}" if live else "Add one with `mulu add`"
        raise UsageError(f"`{name}` is not a tools source with a `url` or `servers`. {way_out}.")
    return live[name]


def _server_meant(settings: Settings, source: Source, name: str | None) -> ServerConfig:
    if name and not source.servers:
        raise UsageError(f"Source `{source.name}` is one server. Leave out `{name}`.")
    if source.servers:
        remote = ServerList(settings, source).remote_names
        name = name or (remote[0] if len(remote) == 1 else None)
        if name not in remote:
            listed = ", ".join(remote) or "it has none"
            raise UsageError(
                f"Name a server of {source.servers} that has a `url` and is switched on: {listed}."
            )
    if (server := server_of(settings, source, name or "")) is None:
        raise InputError("its server was just taken off the list")
    if server.has_own_token:
        raise UsageError(
            "The server's settings give it a token or an `Authorization` header, which is sent in "
            "place of a login. Remove that first."
        )
    return server


def _write_error(settings: Settings, error: OSError) -> WriteError:
    cause = f"{settings.state} cannot be written ({error.strerror})"
    return WriteError(f"{cause}. Make room there, or run mulu as its owner.")
