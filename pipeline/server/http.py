"""Serving over HTTP: MCP's Streamable HTTP, the JSON API and the web page."""

import socket
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

import uvicorn

from ...schemas.errors import IndexMissingError, MuluError
from ..catalog import Catalog
from ..config.loading import load_settings
from ..remote.credentials import is_loopback
from .app import build_app
from .auth import Authenticator
from .gate import host_in_url
from .identity import Identity, check_identity
from .mcp.replies import Replies, ReplySettings
from .mcp.server import THREADS
from .mcp.tools import answerer
from .metrics import try_a_search
from .refresh import Refresher, refreshing
from .workers import default_workers, worker_pool

# Above the idle time of common clients, so that none sends on a connection as it is closed.
_KEEP_ALIVE_S = 120


class HttpOptions(NamedTuple):
    """The command line's options of these names."""

    host: str
    port: int
    allow_host: Sequence[str] = ()
    no_token: bool = False
    workers: int | None = None
    watch: bool | None = None


def serve_http(
    catalog: Catalog,
    settings: ReplySettings,
    identity: Identity,
    options: HttpOptions,
    follow: Callable[[Refresher], None],
    announce: Callable[[str, Authenticator], None],
) -> None:
    """Listen and sync, and then answer until SIGINT or SIGTERM.

    `follow` gets the syncs to wait for and report, if there are any, once the port and the policy
    have proved good. `announce` then gets the first page's address.
    """
    replies = Replies(catalog, settings)
    names, workers = [options.host, *options.allow_host], options.workers or default_workers()
    if identity.caller or (identity.purpose and not load_settings(catalog.folder).policy):
        check_identity(catalog.folder, identity)
    # Another name means that a proxy brings requests from elsewhere.
    exposed = not all(map(is_loopback, names))
    authenticator = Authenticator(catalog.folder, identity.caller, exposed, options.no_token)
    with (
        suppress(KeyboardInterrupt),
        catalog,
        _listen(options.host, options.port) as listener,
        worker_pool(replies, workers) if workers > 1 else nullcontext(answerer(replies)) as ask,
        refreshing(catalog.folder, options.watch) as refresher,
    ):
        # Twice the workers, so that a call is already waiting whenever one of them is done.
        threads = max(THREADS, 2 * workers)
        purpose = identity.purpose
        config = uvicorn.Config(
            build_app(catalog, replies, refresher, ask, threads, authenticator, purpose, names),
            log_level="warning",
            ws="none",
            proxy_headers=False,  # a client must not be able to claim another's address
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=5,
        )
        if refresher:
            follow(refresher)
        elif _has_no_index(catalog):
            with refreshing(catalog.folder, None) as builder:
                if builder:
                    follow(builder)
        announce(f"http://{host_in_url(options.host)}:{listener.getsockname()[1]}/", authenticator)
        uvicorn.Server(config).run([listener])


def _has_no_index(catalog: Catalog) -> bool:
    try:
        try_a_search(catalog)
    except (MuluError, OSError) as error:
        return isinstance(error, IndexMissingError)
    return False


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise MuluError(
            f"Port {port} of {host} cannot be used ({error.strerror}). Change --port or --host."
        ) from None
    # Connections inherit it. Without it each reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
