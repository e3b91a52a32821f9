"""Files in the state folder that last for a set time: what a caller may come back to after a call.

They are files, since each `mulu call` is a process of its own. A file's name is a hash of its key,
and its time of modification is set to when it expires.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from ...schemas.record import digest_of
from .state_folder import EXPIRING_NAME, make_state_folder


class ExpiringFiles:
    """The files of one kind that one caller has. No other caller's key can name them."""

    def __init__(self, state: Path, kind: str, caller: str | None) -> None:
        self._state, self._prefix = state, f"{kind}-{digest_of(ascii(caller))}-"

    def write(self, key: tuple[str, ...], content: bytes, seconds: float) -> None:
        """Keep some bytes for so long. Raises OSError."""
        make_state_folder(self._state)
        (self._state / EXPIRING_NAME).mkdir(mode=0o700, exist_ok=True)
        path, expiry = self._path(key), time.time() + seconds
        try:
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)
            os.utime(path, (expiry, expiry))
        except OSError:
            path.unlink(missing_ok=True)
            raise

    def read(self, key: tuple[str, ...]) -> bytes | None:
        """Return what was kept, or None if there is no such file or it has expired."""
        with suppress(OSError):
            if (path := self._path(key)).stat().st_mtime > time.time():
                return path.read_bytes()
        return None

    def trim(self, max_bytes: int) -> None:
        """Delete the oldest files, but never the newest, until the rest take at most so much."""
        files = [(info, path) for path, info in _files(self._state) if self._prefix in path.name]
        total = 0
        for info, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if total and total + info.st_size > max_bytes:
                path.unlink(missing_ok=True)
            total += info.st_size

    def _path(self, key: tuple[str, ...]) -> Path:
        return self._state / EXPIRING_NAME / (self._prefix + digest_of(ascii(key)))


def delete_expired(state: Path) -> None:
    """Delete every caller's expired files."""
    # A file that is being written has the present time, and is spared by this margin.
    limit = time.time() - 60
    for path, info in _files(state):
        if info.st_mtime < limit:
            with suppress(OSError):
                path.unlink()


def _files(state: Path) -> list[tuple[Path, os.stat_result]]:
    files = []
    with suppress(OSError):
        for path in (state / EXPIRING_NAME).iterdir():
            with suppress(OSError):  # another process has just deleted it
                files.append((path, path.stat()))
    return files
