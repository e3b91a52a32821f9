"""One writer at a time. The kernel drops the lock with its process, so it never goes stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...schemas.errors import BusyError

_LOCK = "writer.lock"
_POLL_S = 0.05
_GRACE_S = 0.2  # `is_writing` holds the lock for an instant, and must not turn a writer away


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def writer_lock(state: Path, wait_s: float) -> Iterator[None]:
    state.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(state / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + max(wait_s, _GRACE_S)
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                raise BusyError(
                    f"Another sync or rebuild is writing to {state}. "
                    "Try again when it ends, or pass `--wait SECONDS`."
                )
            time.sleep(_POLL_S)
        yield
    finally:
        os.close(descriptor)


def is_writing(state: Path) -> bool:
    try:
        with open(state / _LOCK, "rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False
