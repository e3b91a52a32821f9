"""Where and how an A2A agent is called."""

from typing import NamedTuple


class Endpoint(NamedTuple):
    """One of a card's interfaces."""

    url: str
    # `JSONRPC` or `HTTP+JSON`.
    binding: str
    # `0.3` or `1.0`.
    version: str
    tenant: str
    streams: bool
