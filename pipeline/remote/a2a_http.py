"""The HTTP client that the A2A SDK is given. It reaches one origin, and bounds each reply."""

from collections.abc import Mapping
from typing import Any

import httpx2

from ...schemas.errors import InputError
from .credentials import context_without_authorities, is_loopback, public_address, tls_context
from .http import Limits, StatusError, bound_body

# Only these say that the request was not acted on, and is to be sent on unchanged.
_SAFE_REDIRECTS = (307, 308)
_MAX_REDIRECTS = 5
# With another status, a body of JSON may be the agent's own error, which the SDK reads.
_NEVER_THE_AGENT = (401, 403, 429)
_NEEDS_KEY = "check the source's `token_env` and `headers_env`"


class AgentHttpClient(httpx2.AsyncClient):
    """The client for one call, so that no cookie passes from one caller to another."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        """Send `headers`, which hold the credentials, to the origin of `url` alone."""
        self._url = httpx2.URL(url)
        super().__init__(
            headers={"User-Agent": "mulu", **headers, "Accept-Encoding": "identity"},
            timeout=None,
            verify=tls_context() if self._url.scheme == "https" else context_without_authorities(),
            trust_env=not is_loopback(self._url.host),
            event_hooks={"response": [_bound]},
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send a request, and never again after a failure. Raises InputError."""
        for _ in range(_MAX_REDIRECTS + 1):
            if (request.url.scheme, request.url.netloc) != (self._url.scheme, self._url.netloc):
                address = public_address(str(request.url))
                raise InputError(f"it redirects to {address}, which is not the card's address")
            response = await super().send(request, **options)
            status = response.status_code
            is_json = "json" in response.headers.get("content-type", "")
            if status < 300 or (status >= 400 and is_json and status not in _NEVER_THE_AGENT):
                return response
            await response.aclose()
            if status not in _SAFE_REDIRECTS or response.next_request is None:
                raise StatusError(response, _NEEDS_KEY * (status == 401))
            request = response.next_request
        raise InputError(f"it redirects over {_MAX_REDIRECTS} times")


async def _bound(response: httpx2.Response) -> None:
    bound_body(response, Limits().max_bytes)
