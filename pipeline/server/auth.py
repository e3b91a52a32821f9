"""Who an HTTP request is from, by its bearer token or its browser's cookie."""

import hmac
import secrets
import time
from pathlib import Path

from ...schemas.errors import DeniedError, UsageError, WriteError
from ..access.policy import load_policy
from ..config.loading import load_settings
from .tokens import hashed, new_token, stored_secret

_MAKE_ONE = "Make one with `mulu serve --new-token`"
_CODE_LIFE_S = 600


class Authenticator:
    """Tells the caller of an HTTP request.

    The policy's tokens stand for their callers. With no policy, or with `caller`, the owner's token
    in `.mulu/token` stands for the owner or that caller, and under `no_token` so does a request
    without one. `exposed` says that the server can be reached from other machines. A set-up that
    would be unsafe or useless is refused at once.
    """

    def __init__(
        self, folder: Path, caller: str | None, exposed: bool, no_token: bool = False
    ) -> None:
        self._folder, self._caller, self._no_token = folder, caller, no_token
        tokens = self._policy_tokens()
        _check_set_up(tokens, caller, exposed, no_token)
        # Settled now, so that losing the policy, or gaining one, refuses the owner's token.
        self._had_policy = tokens is not None
        state = load_settings(folder).state
        self.token_file: Path | None = None
        self._owner_hash: str | None = None
        if (tokens is None or caller) and not no_token:
            self.token_file = state / "token"
            try:
                self._owner_hash = hashed(stored_secret(self.token_file))
            except OSError as error:
                raise WriteError(
                    f"{self.token_file} cannot be read or written ({error.strerror}). "
                    "Run mulu as the folder's owner, or use a policy's tokens."
                ) from None
        try:
            self._key = stored_secret(state / "cookie-key")
        except OSError:
            self._key = new_token()  # browsers then sign in again after each restart
        # The hash of each one-time code, with the time at which it expires.
        self._codes: dict[str, float] = {}

    def _policy_tokens(self) -> dict[str, str] | None:
        policy = load_policy(load_settings(self._folder))
        if policy is None:
            return None
        return {h: name for name, caller in policy.caller.items() for h in caller.token_sha256}

    def identify(
        self, authorization: str | None, cookie: str | None = None, scope: str = ""
    ) -> str | None:
        """Return the caller, or None for the owner. Raises DeniedError for a stranger.

        `cookie` counts only without `authorization`, and in the `scope` that it was made for.
        """
        tokens = self._policy_tokens()
        callers: dict[str, str | None] = {**(tokens or {})}
        is_as_started = (tokens is not None) == self._had_policy
        if self._owner_hash and is_as_started:
            callers[self._owner_hash] = self._caller
        scheme, _, token = (authorization or "").partition(" ")
        # The time of this lookup can tell only of a hash, which gives no token away.
        if scheme.lower() == "bearer" and (token_hash := hashed(token.strip())) in callers:
            return callers[token_hash]
        for token_hash in callers if cookie and authorization is None else ():
            if hmac.compare_digest(self.cookie(token_hash, scope).encode(), str(cookie).encode()):
                return callers[token_hash]
        if self._no_token and is_as_started and (authorization is None or tokens is None):
            return self._caller
        where = "It is in .mulu/token" if self.token_file else "Ask the owner for one"
        raise DeniedError(f"The bearer token is missing or unknown. {where}.")

    def cookie(self, token_hash: str, scope: str) -> str:
        """Return the cookie that stands for a token within a scope. It is no bearer token."""
        return self.signed(f"cookie {token_hash} {scope}")

    def signed(self, text: str) -> str:
        """Return a hash of a text that only this server can work out."""
        return hmac.new(self._key.encode(), text.encode(errors="replace"), "sha256").hexdigest()

    def new_code(self) -> str:
        """Return a code that signs one browser in as the owner, within ten minutes."""
        code = secrets.token_urlsafe(24)
        self._codes[hashed(code)] = time.monotonic() + _CODE_LIFE_S
        return code

    def redeem(self, code: str) -> str | None:
        """Use a code up, and return the hash of the owner's token if the code was good."""
        is_good = self._codes.pop(hashed(code), 0) > time.monotonic()
        return self._owner_hash if is_good else None


def _check_set_up(
    tokens: dict[str, str] | None, caller: str | None, exposed: bool, no_token: bool
) -> None:
    if exposed and (caller or no_token):
        raise UsageError(
            f"{'--no-token' if no_token else '--caller'} is for loopback alone, not for anyone who "
            "can connect. Leave it out, and give each caller a token in the policy."
        )
    if exposed and not tokens:
        raise UsageError(
            f"Serving beyond loopback needs a bearer token, and no caller has one. {_MAKE_ONE}."
        )
    if no_token and tokens is not None and not caller:
        raise UsageError("Under a policy, --no-token needs --caller to say who a request is from.")
    if tokens == {} and not caller:
        raise DeniedError(
            f"Denied: no caller in the policy has a token. {_MAKE_ONE}, or give --caller."
        )
