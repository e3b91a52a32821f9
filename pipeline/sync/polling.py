"""Finding changed files by listing the sources, where the system sends no notifications.

The poller of watchfiles compares mtimes in whole seconds and walks every folder. This one compares
the signatures that a sync does, of the files that a sync would read.
"""

import os
import platform
import time
from collections.abc import Generator
from contextlib import suppress
from threading import Event

from ...schemas.settings import Settings
from ..sources.listing import list_files
from ..sources.local import size_and_times
from ..sources.selection import selections

# The share of the time that listing may take, so that a large or slow source is listed less often.
_MOST_BUSY = 0.2
# The coarsest file system clock. A second edit within one tick can leave the same signature.
_CLOCK_TICK_S = 2.0


def must_poll() -> bool:
    """Tell whether the user asks for polling, or this is WSL, which misses edits from Windows."""
    if asked := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return asked.lower() not in ("false", "disable", "disabled")
    return "microsoft-standard" in platform.release().lower()


def poll(settings: Settings, stop: Event, every_s: float) -> Generator[set[str], None, None]:
    """Yield the paths that changed since the listing before, which may be none, until `stop`.

    A file whose times are in whole seconds is yielded again once its clock has moved on.
    """
    before: dict[str, str] | None = None
    again_at: dict[str, float] = {}
    while True:
        started = time.monotonic()
        now = _signatures(settings)
        listed_at = time.monotonic()
        if before is None:
            changed, fresh = set(), {path for path in now if _is_recent(now[path])}
        else:
            fresh = changed = {path for path, _ in now.items() ^ before.items()}
        due = {path for path, at in again_at.items() if at <= started}
        again_at = {path: at for path, at in again_at.items() if path not in due}
        coarse = (path for path in fresh if path in now and _ctime_ns(now[path]) % 10**9 == 0)
        again_at |= dict.fromkeys(coarse, listed_at + _CLOCK_TICK_S)
        before = now
        yield changed | due
        if stop.wait(max(every_s, (listed_at - started) * (1 / _MOST_BUSY - 1))):
            return


def _signatures(settings: Settings) -> dict[str, str]:
    """Return the signature of each file in the sources' folders, by its absolute path."""
    found: dict[str, str] = {}
    for selection in selections(settings).values():
        if (root := selection.root).is_dir():
            with suppress(OSError):  # its files then count as changed, and the sync says why
                files = list_files(selection).files
                found |= {f"{root}/{file}": signature for file, signature in files.items()}
    return found


def _ctime_ns(signature: str) -> int:
    return size_and_times(signature)[2]


def _is_recent(signature: str) -> bool:
    return time.time() - _ctime_ns(signature) / 1e9 < _CLOCK_TICK_S
