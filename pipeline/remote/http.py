"""HTTP with a bound on everything: time, size, attempts and where a redirect may lead."""

import ssl
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from json import dumps, loads
from typing import Any, NamedTuple

import anyio
import httpx2

from ...schemas.errors import InputError
from ...schemas.runs import Cost
from .credentials import context_without_authorities, is_loopback, public_address, tls_context
from .loop import BackgroundLoop

_TRANSIENT = {408, 429, 500, 502, 503, 504}
_REDIRECTS = {301, 302, 303, 307, 308}
_MAX_REDIRECTS = 5
_LONGEST_BACKOFF_S = 8
_LOCK = threading.Lock()


class Limits(NamedTuple):
    """The bounds on one call of `request`."""

    # For the whole call: every attempt, redirect and pause.
    timeout_s: float = 30
    # After decompression.
    max_bytes: int = 32 * 2**20
    attempts: int = 3
    # Before the second attempt, unless the server names a time. It doubles after that.
    pause_s: float = 0.5
    # Whether a 429 that names no time is tried until the deadline, whatever `attempts` is.
    wait_out_rate_limit: bool = False
    # Tells from a reply that no later attempt would fare better, whatever its status.
    is_final: Callable[["Reply"], bool] = lambda _: False


class Reply(NamedTuple):
    """A response that has been read whole."""

    status: int
    headers: httpx2.Headers
    content: bytes

    @property
    def problem(self) -> str:
        """The status in words, such as `HTTP 404 Not Found`."""
        return f"HTTP {self.status} {httpx2.codes.get_reason_phrase(self.status)}".rstrip()

    def json(self) -> Any:
        """Parse the body. Raises InputError if it is not JSON."""
        try:
            return loads(self.content)
        except (ValueError, RecursionError):
            raise InputError("its reply is not JSON") from None


class StatusError(InputError):
    """A server answered one request with an error status."""

    def __init__(self, response: httpx2.Response, why: str = "", remedy: str = "") -> None:
        self.status = response.status_code
        self.is_unauthorized = self.status in (401, 403)
        self.problem = Reply(self.status, response.headers, b"").problem
        # How long the server asks us to wait, or 0 if it does not say.
        self.wait_s = pause_after(self.status, response.headers, 0) or 0
        super().__init__(f"{self.problem}: {why}" if why else self.problem, remedy=remedy)


def bound_body(
    response: httpx2.Response, max_bytes: int | None, error: type[InputError] = InputError
) -> None:
    """Have a reply raise `error` if it is compressed, or once its body is over any `max_bytes`."""
    if response.headers.get("content-encoding", "identity") != "identity":
        raise error("its reply is compressed, though it was asked not to be")
    if max_bytes is not None and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _BoundedStream(response.stream, max_bytes, error)


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(
        self, stream: httpx2.AsyncByteStream, max_bytes: int, error: type[InputError]
    ) -> None:
        self._stream, self._max_bytes, self._error = stream, max_bytes, error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._max_bytes:
                raise self._error(f"its reply is over {self._max_bytes:,} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Dropped(InputError):
    """A failure that another attempt may not meet."""


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    json: Any = None,
    limits: Limits | None = None,
    cost: Cost | None = None,
) -> Reply:
    """The last reply, whatever its status; InputError, with the cause, if there was none.

    A lost connection, 408, 429 and most of 5xx are tried again, so the request must be safe to
    repeat. Each attempt adds to `cost.requests`, and to `cost.failed_requests` if it got no reply
    or a status from 400 up.
    """
    limits, cost = limits or Limits(), cost or Cost()
    deadline = time.monotonic() + limits.timeout_s
    sent = {"User-Agent": "mulu", "Accept-Encoding": "gzip"}
    sent |= {} if json is None else {"Content-Type": "application/json"}
    body = None if json is None else dumps(json, ensure_ascii=False).encode(errors="replace")
    try:
        message = httpx2.Request(method, url, headers=sent, content=body)
        message.headers.update(headers or {})
    except (httpx2.InvalidURL, ValueError):
        raise InputError("its address or a header is not valid") from None
    attempt, backoff = 1, limits.pause_s
    while True:
        outcome: Reply | InputError
        try:
            outcome = _follow(message, limits, deadline)
        except InputError as error:
            outcome = error
        with _LOCK:
            cost.requests += 1
            cost.failed_requests += not isinstance(outcome, Reply) or outcome.status >= 400
        if isinstance(outcome, Reply) and limits.is_final(outcome):
            break
        pause = _pause(outcome, limits.pause_s * 2 ** (attempt - 1))
        if limits.wait_out_rate_limit and _is_rate_limit_without_time(outcome):
            pause, backoff = backoff, min(backoff * 2, _LONGEST_BACKOFF_S)
        else:
            attempt += 1
        if pause is None or attempt > limits.attempts or time.monotonic() + pause >= deadline:
            break
        time.sleep(pause)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _is_rate_limit_without_time(outcome: Reply | InputError) -> bool:
    return (
        isinstance(outcome, Reply)
        and outcome.status == 429
        and "retry-after" not in outcome.headers
    )


def _pause(outcome: Reply | InputError, usual: float) -> float | None:
    """How long to wait before trying again; None if that would be of no use."""
    if isinstance(outcome, InputError):
        return usual if isinstance(outcome, _Dropped) else None
    return pause_after(outcome.status, outcome.headers, usual)


def pause_after(status: int, headers: Mapping[str, str], usual: float) -> float | None:
    """Return how long a reply asks us to wait before trying again, or None for a final one."""
    if status not in _TRANSIENT:
        return None
    asked = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(asked))
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    return usual


def _follow(message: httpx2.Request, limits: Limits, deadline: float) -> Reply:
    for _ in range(_MAX_REDIRECTS + 1):
        reply = _exchange(message, limits, deadline)
        if reply.status not in _REDIRECTS or "location" not in reply.headers:
            return reply
        try:
            old, new = message.url, message.url.join(reply.headers["location"])
        except (httpx2.InvalidURL, ValueError):
            raise InputError("it redirects to an invalid address") from None
        # Another port is another service, which must not get this one's secrets either.
        same = (old.scheme, old.port) == (new.scheme, new.port)
        upgraded = (new.scheme, old.port, new.port) == ("https", None, None)
        if new.host != old.host or not (same or upgraded):
            raise InputError(
                f"it redirects to {public_address(str(new))}, which is not the configured address"
            )
        message = httpx2.Request(
            message.method, new, headers=message.headers, content=message.content
        )
    raise InputError(f"it redirects over {_MAX_REDIRECTS} times")


def _exchange(message: httpx2.Request, limits: Limits, deadline: float) -> Reply:
    url = message.url
    try:
        client = _client(
            tls_context() if url.scheme == "https" else None, uses_proxy=not is_loopback(url.host)
        )
        return _loop().run(_send(client, message, limits.max_bytes, deadline))
    except TimeoutError:
        raise InputError("it did not answer in time") from None
    except httpx2.LocalProtocolError:  # its text quotes the header
        raise InputError("a header is not valid") from None
    except httpx2.TransportError as error:
        cause = str(error)[:200] or type(error).__name__
        raise _Dropped(f"the connection failed: {cause}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
        raise InputError(f"the request failed: {str(error)[:200]}") from None


async def _send(
    client: httpx2.AsyncClient, message: httpx2.Request, max_bytes: int, deadline: float
) -> Reply:
    """Read a reply whole by the deadline. httpx2 would time each read alone, however many."""
    with anyio.fail_after(deadline - time.monotonic()):
        async with aclosing(await client.send(message, stream=True)) as response:
            # Each layer of compression multiplies what one chunk can expand to.
            if "," in response.headers.get("content-encoding", ""):
                raise InputError("its reply is compressed more than once")
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > max_bytes:
                    raise InputError(f"its reply is over {max_bytes:,} bytes")
    return Reply(response.status_code, response.headers, bytes(content))


@cache
def _client(tls: ssl.SSLContext | None, uses_proxy: bool) -> httpx2.AsyncClient:
    """Return a client that keeps its connections open for the life of the process."""
    return httpx2.AsyncClient(
        verify=tls or context_without_authorities(),
        trust_env=uses_proxy,
        timeout=None,
        limits=httpx2.Limits(max_connections=None),
    )


def _loop() -> BackgroundLoop:
    """Return the one loop that the clients' connections belong to."""
    with _LOCK:
        return _start_loop()


_start_loop = cache(BackgroundLoop)
