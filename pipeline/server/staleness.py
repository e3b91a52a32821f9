"""Whether the index is behind its sources, at a cost that a busy server can bear."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

from ...schemas.errors import MuluError
from ...schemas.runs import Run
from .identity import BoundCatalog, Identity

# A check means listing every file, so all callers' checks get at most a fiftieth of the time.
_REST_FACTOR = 50
_REMEMBERED_CALLERS = 256


class _Check(NamedTuple):
    is_behind: bool = False
    due: float = 0.0
    took: float = 0.0
    # If files awaited a sync: the revision of the index then. Another one calls for a new check.
    revision: int | None = None
    # If no file awaited a sync: the last run then.
    last_run: Run | None = None


class Staleness:
    """Remembers for each caller whether a sync is due, and checks again from time to time."""

    def __init__(self) -> None:
        self._checking = threading.Lock()
        self._checks: dict[Identity, _Check] = {}
        # Whether the server has synced every save so far. Then only a run can change an answer.
        self.is_watched = False

    def is_behind(self, catalog: BoundCatalog) -> bool:
        """Return whether a sync would change what this caller sees.

        While one thread checks, the others take their caller's last answer, if there is one.
        """
        who = catalog.identity
        if self._checking.acquire(blocking=who not in self._checks):
            try:
                last = self._checks.get(who, _Check())
                if (started := time.monotonic()) >= last.due or _has_synced(catalog, last):
                    check = last if self._still_holds(catalog, last) else self._check(catalog, last)
                    if len(self._checks) >= _REMEMBERED_CALLERS:
                        self._checks = {}
                    # The quicker of the last two checks, since the first also pays for imports.
                    rest = min(check.took, last.took) * _REST_FACTOR * len(self._checks)
                    self._checks[who] = check._replace(due=started + rest)
            finally:
                self._checking.release()
        return self._checks.get(who, _Check()).is_behind

    def _still_holds(self, catalog: BoundCatalog, last: _Check) -> bool:
        """Tell from the ledger alone that an index which was up to date still is."""
        with suppress(MuluError, OSError):
            if self.is_watched and last.last_run and not last.is_behind:
                return catalog.internal_runs().runs[-1:] == [last.last_run]
        return False

    def _check(self, catalog: BoundCatalog, last: _Check) -> _Check:
        """Compare every file with the index."""
        started = time.monotonic()
        try:
            revision, status = catalog.revision(), catalog.internal_status()
        except (MuluError, OSError):  # the request meets the fault itself, if it matters
            return _Check(last.is_behind, took=time.monotonic() - started)
        took, run = time.monotonic() - started, status.last_run
        if not status.pending.is_empty:
            return _Check(True, took=took, revision=revision)
        is_behind = run is not None and run.outcome in ("partial", "failed", "interrupted")
        return _Check(is_behind, took=took, last_run=run)


def _has_synced(catalog: BoundCatalog, last: _Check) -> bool:
    try:
        return last.revision is not None and last.revision != catalog.revision()
    except (MuluError, OSError):
        return False
