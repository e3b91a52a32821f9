"""One writer at a time. The kernel drops the lock with its process, so it never goes stale."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...schemas.errors import BusyError
from ..files.state_folder import make_state_folder

_LOCK = "writer.lock"
_GRACE_S = 0.2  # `is_writing` holds the lock for an instant, and must not turn a writer away


@contextmanager
def writer_lock(state: Path, wait_s: float) -> Iterator[None]:
    """Hold the lock. Raises BusyError if another writer still has it after `wait_s`."""
    import locket  # `filelock` takes a tenth of an idle sync to import

    make_state_folder(state)
    lock = locket.lock_file(state / _LOCK, timeout=max(wait_s, _GRACE_S))
    try:
        lock.acquire()
    except locket.LockError:
        raise BusyError(
            f"Another sync or rebuild is writing to {state}. "
            "Try again when it ends, or pass `--wait SECONDS`."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_writing(state: Path) -> bool:
    """Tell whether a writer holds the lock. `locket` cannot ask without writing the file."""
    try:
        with open(state / _LOCK, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
