"""What one audience's digests remember: where the last ones ended, and when each finding appeared.

It is checksummed JSON in `.mulu/digest-*.json`, and has no page's name or text. Without it, a
digest covers the last day.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ...schemas.record import digest_of
from ...schemas.runs import Run
from ..files.checksums import read_checksummed, replace_file, with_checksum
from ..files.state_folder import make_state_folder

_DAY_S = 24 * 3600
# A digest that follows sooner than this repeats the one before, so that a look by hand never takes
# news away from the daily job. It is under a day, since a job's time varies.
_NEXT_DAY_FROM_S = 20 * 3600


class Start(NamedTuple):
    """Where a digest starts."""

    time: float
    # The last run that the digest before it covered, if it follows one.
    after_run: int | None = None

    def covers(self, run: Run) -> bool:
        """Tell whether a run belongs in the digest. One that was under way at its start does."""
        started = datetime.fromisoformat(run.started).timestamp()
        return started >= self.time or (self.after_run is not None and run.id > self.after_run)


class Memory:
    """Read when it is made, and written by `save`."""

    def __init__(self, state: Path, caller: str | None, purpose: str | None, now: float) -> None:
        self._path = state / f"digest-{digest_of(ascii([caller, purpose]))[:8]}.json"
        self._now = now
        stored = {}
        with suppress(OSError, ValueError):
            stored = read_checksummed(self._path)
        # Where the last daily digest started, and where it ended.
        self._day = [Start(*start) for start in stored.get("day", ())]
        self._first_seen: dict[str, float] | None = stored.get("findings")

    def daily_start(self, last_run: int) -> Start:
        """Return where yesterday's digest ended, and note the end of today's first one."""
        end = Start(self._now, last_run)
        if not self._day or self._day[1].time > self._now:
            self._day = [Start(self._now - _DAY_S), end]
        elif self._now - self._day[1].time >= _NEXT_DAY_FROM_S:
            self._day = [self._day[1], end]
        return self._day[0]

    def new_findings(self, keys: dict[str, str], start: Start, likely: Collection[str]) -> set[str]:
        """Note the findings that there are now, and return those first seen after the start.

        `keys` maps the key of each to the one that it had before its page moved. A first digest
        has nothing to compare with, and takes the `likely` ones for new.
        """
        known = self._first_seen
        if known is None:
            known = {key: 0.0 for key in keys if key not in likely}
        self._first_seen = {
            key: known.get(key, known.get(former, self._now)) for key, former in keys.items()
        }
        return {key for key, seen in self._first_seen.items() if seen > start.time}

    def save(self) -> None:
        """Write it, if the folder can be written."""
        with suppress(OSError):
            make_state_folder(self._path.parent)
            content = with_checksum({"day": self._day, "findings": self._first_seen})
            replace_file(self._path, content, durable=False)
