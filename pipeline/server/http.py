"""Serving over HTTP: MCP's Streamable HTTP, the JSON API and the web page."""

import socket
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

import uvicorn

from ...schemas.errors import MuluError
from ..catalog import Catalog
from ..config.loading import load_settings
from ..remote.credentials import is_loopback
from .app import build_app
from .auth import Authenticator
from .freshness import kept_fresh
from .gate import host_in_url
from .identity import Identity, check_identity
from .mcp.calls import call_answerer
from .mcp.replies import Replies, ReplySettings
from .mcp.server import THREADS
from .mcp.tools import answerer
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
    watch: bool | None = False


def serve_http(
    catalog: Catalog,
    settings: ReplySettings,
    identity: Identity,
    options: HttpOptions,
    announce: Callable[[str, Authenticator], None],
) -> None:
    """Listen, give `announce` the first page's address, and answer until SIGINT or SIGTERM."""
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
        kept_fresh(catalog.folder, ask, options.watch) as answer,
    ):
        # Twice the workers, so that a call is already waiting whenever one of them is done.
        threads = max(THREADS, 2 * workers)
        call = call_answerer(replies)
        config = uvicorn.Config(
            build_app(catalog, answer, threads, authenticator, identity.purpose, names, call),
            log_level="warning",
            ws="none",
            proxy_headers=False,  # a client must not be able to claim another's address
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=5,
        )
        announce(f"http://{host_in_url(options.host)}:{listener.getsockname()[1]}/", authenticator)
        uvicorn.Server(config).run([listener])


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
