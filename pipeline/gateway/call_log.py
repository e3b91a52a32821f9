"""The log of attempts to call an agent or a tool: checksummed lines, which any process may append.

A call has a line before it is sent and another at its end, so even a kill leaves it on record.

Each line of `calls.jsonl` has a key and the attempt, and the last line of a key counts.
"""

import os
import time
from datetime import UTC, date, datetime

from ...schemas.calls import Attempt, CallLog, CallRequest
from ...schemas.errors import WriteError
from ...schemas.settings import Settings
from ..files.checksums import verified_lines, with_checksum
from ..files.dates import parse_moment
from ..files.state_folder import make_state_folder

_NAME = "calls.jsonl"
# A refused caller chooses its own name and id, and must not be able to fill the disk with one.
_MAX_CHARS = 2_000


class LogEntry:
    """One attempt, from its start."""

    def __init__(self, settings: Settings, request: CallRequest) -> None:
        self._path, self._key = settings.state / _NAME, os.urandom(8).hex()
        self._request, self._clock = request, time.monotonic()
        self._started = datetime.now(UTC).isoformat(timespec="milliseconds")
        # These are set once the record has been found.
        self.id = request.id
        self.digest: str | None = None

    def write(self, outcome: str) -> None:
        """Append the attempt as it stands. Raises WriteError."""
        request, wall_s = self._request, round(time.monotonic() - self._clock, 4)
        caller, purpose = (text and text[:_MAX_CHARS] for text in (request.caller, request.purpose))
        id = self.id[:_MAX_CHARS]
        attempt = Attempt(self._started, caller, purpose, id, self.digest, outcome, wall_s)
        try:
            make_state_folder(self._path.parent)  # a cluster's reader never syncs
            with open(self._path, "ab") as file:
                file.write(with_checksum([self._key, vars(attempt)]))
        except OSError as error:
            raise WriteError(
                f"{self._path} cannot be written ({error.strerror}), so nothing was called. "
                "Check free space and permissions."
            ) from None


def read_calls(settings: Settings, since: str | date | None) -> CallLog:
    """Return the attempts that started at `since` or later."""
    start = None if since is None else parse_moment(since)
    path = settings.state / _NAME
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    entries, damaged = verified_lines(lines)
    attempts = {key: Attempt(**attempt) for key, attempt in entries}
    calls = [
        a for a in attempts.values() if not start or datetime.fromisoformat(a.started) >= start
    ]
    warnings = [f"{path} has damaged lines ({damaged}), which were skipped."] if damaged else []
    return CallLog(sorted(calls, key=lambda attempt: attempt.started), warnings)
