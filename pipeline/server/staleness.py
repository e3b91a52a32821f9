"""Whether the index is behind its sources, at a cost that a busy server can bear."""

import threading
import time
from typing import NamedTuple

from ...schemas.errors import MuluError
from .identity import BoundCatalog, Identity

# Looking means listing every file, so all callers' looks get at most a fiftieth of the time.
_REST_FACTOR = 50
_REMEMBERED_CALLERS = 256


class _Look(NamedTuple):
    is_behind: bool = False
    due: float = 0.0
    took: float = 0.0
    # If files awaited a sync: the revision of the index then. Another one calls for a new look.
    revision: int | None = None


class Staleness:
    """Remembers for each caller whether a sync is due, and looks again from time to time."""

    def __init__(self) -> None:
        self._looking = threading.Lock()
        self._looks: dict[Identity, _Look] = {}

    def is_behind(self, catalog: BoundCatalog) -> bool:
        """Return whether a sync would change what this caller sees.

        While one thread looks, the others take their caller's last answer, if there is one.
        """
        who = catalog.identity
        if self._looking.acquire(blocking=who not in self._looks):
            try:
                last = self._looks.get(who, _Look())
                if (started := time.monotonic()) >= last.due or _has_synced(catalog, last):
                    behind, revision = _look(catalog, last.is_behind)
                    if len(self._looks) >= _REMEMBERED_CALLERS:
                        self._looks = {}
                    # The quicker of the last two looks, since the first also pays for imports.
                    took = time.monotonic() - started
                    rest = min(took, last.took) * _REST_FACTOR * len(self._looks)
                    self._looks[who] = _Look(behind, started + rest, took, revision)
            finally:
                self._looking.release()
        return self._looks.get(who, _Look()).is_behind


def _has_synced(catalog: BoundCatalog, last: _Look) -> bool:
    try:
        return last.revision is not None and last.revision != catalog.revision()
    except (MuluError, OSError):
        return False


def _look(catalog: BoundCatalog, last_answer: bool) -> tuple[bool, int | None]:
    """Return whether the index is behind and, if files await a sync, its revision."""
    try:
        revision, status = catalog.revision(), catalog.status()
    except (MuluError, OSError):
        return last_answer, None  # the request meets the fault itself, if it matters
    pending, last = status.pending, status.last_run
    if any((pending.added, pending.updated, pending.removed, pending.rebuild)):
        return True, revision
    return last is not None and last.outcome in ("partial", "failed", "interrupted"), None
