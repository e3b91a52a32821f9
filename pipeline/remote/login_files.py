"""Where OAuth logins are kept: in a folder for each server, which only its owner can open.

`.mulu/login-<source>.<hash of the server's name>/` holds the SDK's `oauth.sqlite3`, with the
tokens, and `server.json`, with the name and the address that they are for. That file is written
last, so a folder without it is no login.
"""

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ...schemas.errors import InputError
from ..files.checksums import replace_file
from ..files.state_folder import make_state_folder

_SERVER_FILE = "server.json"


class LoggedIn(NamedTuple):
    """The server that a login is for, as it was configured then."""

    name: str
    url: str


def login_folder(state: Path, source: str, server: str) -> Path:
    """Return the folder for a server's login. Its name is hashed, since it may be any text."""
    return state / f"login-{source}.{sha256(ascii(server).encode()).hexdigest()[:16]}"


def login_folders(state: Path, source: str) -> list[Path]:
    """Return the folders of all the logins of a source."""
    return sorted(f for f in state.glob("login-*") if f.stem == f"login-{source}")


def make_login_folder(folder: Path) -> None:
    """Make a login's folder, for its owner alone. Raises OSError."""
    make_state_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def read_login(folder: Path) -> LoggedIn | None:
    """Return the server that a folder has a login for, if any. Raises InputError."""
    try:
        return LoggedIn(**json.loads((folder / _SERVER_FILE).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None
    except OSError as error:
        cause = f"its login cannot be read ({error.strerror})"
        raise InputError(cause, remedy="Run mulu as the user who logged in") from None


def write_login(folder: Path, server: LoggedIn) -> None:
    """Note which server the folder's tokens are for. Raises OSError."""
    replace_file(folder / _SERVER_FILE, json.dumps(server._asdict()).encode())
    os.chmod(folder / _SERVER_FILE, 0o600)  # an address may hold a key
