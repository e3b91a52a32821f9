"""Whether the index is behind its sources, at a cost that a busy server can bear."""

import threading
import time

from ...schemas.errors import MuluError
from ..catalog import Catalog

# Looking means listing every file, so it gets at most a twentieth of the time.
_REST_FACTOR = 20


class Staleness:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._looking = threading.Lock()
        self._behind, self._due = False, 0.0

    def is_behind(self) -> bool:
        """One request looks, while the others take the last answer, or wait for the first."""
        if self._looking.acquire(blocking=not self._due):
            try:
                if (started := time.monotonic()) >= self._due:
                    self._behind = self._look()
                    self._due = started + (time.monotonic() - started) * _REST_FACTOR
            finally:
                self._looking.release()
        return self._behind

    def _look(self) -> bool:
        try:
            status = self._catalog.status()
        except (MuluError, OSError):
            return self._behind  # the request meets the fault itself, if it matters
        pending, last = status.pending, status.last_run
        fell_short = last is not None and last.outcome in ("partial", "failed", "interrupted")
        return fell_short or any((pending.added, pending.updated, pending.removed, pending.rebuild))
