"""Making bearer tokens, and keeping the server's own secrets in the state folder."""

import fcntl
import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path

from ..files.state_folder import make_state_folder


def new_token() -> str:
    """Return a token that is random enough for its hash to need no salt."""
    return f"mulu_{secrets.token_urlsafe(32)}"


def hashed(token: str) -> str:
    """Return a token's hash, as a policy's `token_sha256` has it."""
    return hashlib.sha256(token.encode()).hexdigest()


def stored_secret(path: Path) -> str:
    """Return the secret in a file that only its owner can read, writing a new one if need be."""
    if not path.exists():
        make_state_folder(path.parent)
        path.touch(0o600)
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # two servers that start together must agree
        with suppress(OSError):  # a file that is mounted read-only keeps its mode
            os.fchmod(file.fileno(), 0o600)
        if not (secret := file.read().strip()):
            path.write_text(f"{(secret := new_token())}\n")
    return secret
