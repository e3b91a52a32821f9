"""HTTP requests to a cluster: credentials, retries on other nodes, and errors with no secret."""

import json
import os
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Container
from itertools import count
from pathlib import Path
from typing import Any

import httpx2

from ....schemas.errors import (
    ConfigError,
    DeniedError,
    IndexUnavailableError,
    InputError,
    MuluError,
    UsageError,
)
from ....schemas.settings import EngineSettings
from ...remote.credentials import context_without_authorities, is_loopback, secret, tls_context

Json = dict[str, Any]

# How long to go on retrying. A cluster takes a few seconds to notice that it has lost a node.
READ_PATIENCE_S = 8.0
WRITE_PATIENCE_S = 60.0
RETRIED_STATUSES = (429, 500, 502, 503, 504)
_CONNECT_TIMEOUT_S = 3.0
# How the security plugin names a missing permission. The rest of its text may quote a secret.
_PERMISSION = re.compile(r"no permissions for \[((?:cluster|indices):[\w/*]+(?:\[\w+\])?)")

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class ClusterError(IndexUnavailableError):
    """The cluster cannot be reached, or does not answer in full."""


class NoSuchIndexError(ClusterError):
    """An index that a request names is not in the cluster."""


class TemporaryError(Exception):
    """An answer that may be whole if the request is sent again."""


def to_line(value: Json) -> bytes:
    """Serialize a request's body, or one line of it."""
    return _encode(value).encode(errors="replace") + b"\n"


class Cluster:
    """One catalog's connection to a cluster. Threads may share it, and it can be pickled."""

    def __init__(self, settings: EngineSettings, folder: Path) -> None:
        """`folder` is where the paths of certificates start from."""
        self.settings, self._folder = settings, folder
        self.round_trips = 0
        self._node = 0
        self._http = httpx2.Client(
            verify=self._tls(),
            timeout=httpx2.Timeout(settings.timeout_s, connect=_CONNECT_TIMEOUT_S),
            # Compression costs the cluster more time than it saves on a local network.
            headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
            trust_env=not all(is_loopback(httpx2.URL(url).host) for url in settings.urls),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return connect, (self.settings, self._folder)

    def __str__(self) -> str:
        return f"OpenSearch at {', '.join(self.settings.urls)}"

    def request(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        *,
        allow: Container[int] = (),
        patience_s: float = READ_PATIENCE_S,
        check: Callable[[Json], None] | None = None,
    ) -> Json:
        """Send a request that is safe to repeat, to one node after another until one answers.

        An error status in `allow` is returned as the reply's `status`. `check` looks at a good
        reply, and raises TemporaryError to have the request sent again.
        """
        content = to_line(body) if isinstance(body, dict) else body
        urls, deadline, unreachable = self.settings.urls, time.monotonic() + patience_s, 0
        fault = ""
        for attempt in count():
            node = self._node
            try:
                reply = self._send(method, urls[node].rstrip("/") + path, content, allow)
                if check:
                    check(reply)
                return reply
            except httpx2.TransportError as error:
                unreachable += 1
                if not fault or unreachable >= len(urls):  # what a live node said tells more
                    fault = (
                        f"cannot be reached ({error or type(error).__name__}). "
                        "Check that it is running, and `urls` and `ca_file` under [engine]"
                    )
            except TemporaryError as error:
                unreachable = 0
                fault = f"cannot answer in full ({error}). Check its health, and try again"
            # A lookup does not wait for a cluster that is down. Each node gets two tries, since
            # a connection that was kept open may have been closed at the other end.
            is_down = patience_s <= READ_PATIENCE_S and unreachable >= 2 * len(urls)
            if is_down or (time.monotonic() >= deadline and attempt + 1 >= len(urls)):
                break
            self._node = (node + 1) % len(urls)
            time.sleep(min(0.02 * 2 ** min(attempt, 6), 1.0))
        raise ClusterError(f"{self} {fault}.")

    def _send(self, method: str, url: str, content: bytes | None, allow: Container[int]) -> Json:
        self.round_trips += 1
        response = self._http.request(method, url, content=content, headers=self._credentials())
        status = response.status_code
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            reply = {"error": f"status {status}, and the reply is not OpenSearch's"}
            raise self.failure(status, reply["error"])
        if status in allow:
            return {**reply, "status": status}
        if not response.is_success:
            raise self.failure(status, reply.get("error", f"status {status}"))
        return reply

    def failure(self, status: int, error: Any) -> MuluError | TemporaryError:
        """Return the exception for a failed request, or for one failed item of it."""
        text = json.dumps(error)
        if status == 403 and "cluster_block" not in text:
            lacking = f"`{found[1]}`" if (found := _PERMISSION.search(text)) else "a permission"
            return ClusterError(
                f"{self} refuses the credentials (status 403): their user lacks {lacking}. "
                f"A reader needs `read` on `{self.settings.name}.*` and the cluster permission "
                "`cluster_composite_ops_ro`. A writer needs `indices_all` there, and "
                "`cluster_composite_ops`."
            )
        if status == 401:
            return ClusterError(
                f"{self} refuses the credentials (status 401). Check the variables that "
                "[engine] names."
            )
        if "index_not_found_exception" in text:
            return NoSuchIndexError(f"{self} has lost an index of this catalog. Run `mulu sync`.")
        if "too_complex_to_determinize" in text or "max_regex_length" in text:
            return DeniedError(
                "Denied: the cluster refuses a path glob as too complex. "
                "Use fewer `?` after a `*`, in the filter, the policy or `demote`."
            )
        if "too_many_clauses" in text or "too_many_nested_clauses" in text:
            return UsageError(
                "The filters and the policy have more conditions than the cluster takes. "
                "Use fewer, or raise its `indices.query.bool.max_clause_count`."
            )
        if status in RETRIED_STATUSES:
            return TemporaryError(_reason(error))
        return ClusterError(
            f"{self} refuses a request ({_reason(error)}). Check [engine] in mulu.toml, and "
            "that the cluster allows scripts and expensive queries."
        )

    def _credentials(self) -> dict[str, str]:
        settings = self.settings
        try:
            if settings.token_env:
                return {"Authorization": f"Bearer {secret(settings.token_env)}"}
            if settings.username_env and settings.password_env:
                variables = settings.username_env, settings.password_env
                pair = os.fsencode(":".join(secret(name, in_header=False) for name in variables))
                return {"Authorization": f"Basic {b64encode(pair).decode()}"}
        except InputError as error:
            raise ConfigError(f"[engine] has no credentials: {error}. Set it.") from None
        return {}

    def _tls(self) -> ssl.SSLContext:
        settings = self.settings
        if not any(url.startswith("https:") for url in settings.urls):
            return context_without_authorities()
        paths = {
            key: str(self._folder / os.path.expanduser(path))
            for key in ("ca_file", "client_cert", "client_key")
            if (path := getattr(settings, key))
        }
        client_cert = [path for key, path in paths.items() if key != "ca_file"]
        try:
            return tls_context(paths.get("ca_file", True), client_cert)
        except InputError as error:
            named = ", ".join(f"`engine.{key}` ({path})" for key, path in paths.items())
            raise ConfigError(
                f"{self} cannot be used: {error}. Check {named or 'SSL_CERT_FILE'}: "
                "each must be a PEM file with no passphrase."
            ) from None


_connections: dict[str, Cluster] = {}


def connect(settings: EngineSettings, folder: Path) -> Cluster:
    """Return this process's one connection for these settings."""
    key = repr((settings, folder, os.getpid()))
    return _connections.get(key) or _connections.setdefault(key, Cluster(settings, folder))


def _reason(error: Any) -> str:
    """Return the innermost cause in an error of OpenSearch's, on one short line."""
    if isinstance(error, dict):
        inner = error.get("caused_by") or next(iter(error.get("root_cause") or ()), None)
        return _reason(inner or f"{error.get('type')}: {error.get('reason')}")
    text = str(error).partition(". Consider using")[0]  # advice that is not for mulu's users
    return "".join(filter(str.isprintable, text))[:300]
