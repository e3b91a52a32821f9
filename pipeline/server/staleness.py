"""Whether the index is behind its sources, at a cost that a busy server can bear."""

import threading
import time
from typing import NamedTuple

from ...schemas.errors import MuluError
from .identity import BoundCatalog, Identity

# A check means listing every file, so all callers' checks get at most a fiftieth of the time.
_REST_FACTOR = 50
# A server that syncs each save is seldom behind, so it waits this many times as long.
_LONGER_WITH_EVERY_SAVE = 10
_REMEMBERED_CALLERS = 256


class _Check(NamedTuple):
    is_behind: bool = False
    started: float = 0.0
    rest: float = 0.0
    took: float = 0.0
    # If files awaited a sync: the revision of the index then. Another one calls for a new check.
    revision: int | None = None


class Staleness:
    """Remembers for each caller whether a sync is due, and checks again from time to time."""

    def __init__(self) -> None:
        self._checking = threading.Lock()
        self._checks: dict[Identity, _Check] = {}
        # Whether, at the latest call, the server had synced every save that it was told of.
        self.has_every_save = False

    def is_behind(self, catalog: BoundCatalog) -> bool:
        """Return whether a sync would change what this caller sees.

        While one thread checks, the others take their caller's last answer, if there is one.
        """
        who = catalog.identity
        if self._checking.acquire(blocking=who not in self._checks):
            try:
                last = self._checks.get(who, _Check())
                is_trusted = self.has_every_save and not last.is_behind
                due = last.started + last.rest * (_LONGER_WITH_EVERY_SAVE if is_trusted else 1)
                if (started := time.monotonic()) >= due or _has_synced(catalog, last):
                    behind, revision = _check(catalog, last.is_behind)
                    if len(self._checks) >= _REMEMBERED_CALLERS:
                        self._checks = {}
                    # The quicker of the last two checks, since the first also pays for imports.
                    took = time.monotonic() - started
                    rest = min(took, last.took) * _REST_FACTOR * len(self._checks)
                    self._checks[who] = _Check(behind, started, rest, took, revision)
            finally:
                self._checking.release()
        return self._checks.get(who, _Check()).is_behind


def _has_synced(catalog: BoundCatalog, last: _Check) -> bool:
    try:
        return last.revision is not None and last.revision != catalog.revision()
    except (MuluError, OSError):
        return False


def _check(catalog: BoundCatalog, last_answer: bool) -> tuple[bool, int | None]:
    """Return whether the index is behind and, if files await a sync, its revision."""
    try:
        revision, status = catalog.revision(), catalog.internal_status()
    except (MuluError, OSError):
        return last_answer, None  # the request meets the fault itself, if it matters
    if not status.pending.is_empty:
        return True, revision
    last = status.last_run
    return last is not None and last.outcome in ("partial", "failed", "interrupted"), None
