"""What `login` and `logout` take and answer. None of it holds a token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class LoginRequest(NamedTuple):
    """How to log in, as `Catalog.login` describes it."""

    visit: Callable[[str], str | None]
    scopes: Sequence[str]
    client_id: str | None
    client_secret_env: str | None
    port: int


@dataclass
class Login:
    """A login that was just stored."""

    source: str
    # None if the source is one server.
    server: str | None
    # The authorization server, and the scopes that it granted.
    issuer: str
    scopes: list[str]
    # Whether it came with a refresh token. If not, it ends when its access token expires.
    renewable: bool


@dataclass
class ForgottenLogin:
    """A login that was deleted. `revoked` tells whether its issuer also withdrew the tokens."""

    source: str
    server: str | None
    revoked: bool


@dataclass
class Logout:
    """The logins that were deleted, which may be none."""

    forgotten: list[ForgottenLogin]
