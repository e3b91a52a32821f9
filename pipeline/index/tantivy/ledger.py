"""The run ledger: a checksummed line for each ended run, and a file for the one under way.

A line of `ledger.jsonl`, like `running.json`, is checksummed JSON of `v` and the fields of a
`Run`. Fields at their default are left out, and `"problems": "same"` repeats those of the line
before. A repair moves damaged lines to `ledger.damaged`, and a rebuild erases titles from the rest.
`ledger.reserve` is 64 KiB of filler, given up in steps so that runs on a full disk are recorded
too.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ....schemas.runs import Cost, Problem, Run
from ...files.checksums import (
    LINE_START,
    read_checksummed,
    replace_file,
    verify_checksum,
    with_checksum,
)
from ..lock import is_writing
from ..store import LEDGER_VERSION, PastRuns, check_ledger_version

RUNNING = "running.json"
_QUARANTINE = "ledger.damaged"
# Given up in steps when the disk is full, so that the runs which find it so can still be recorded.
_RESERVE = "ledger.reserve"
_RESERVE_BYTES = 64 * 1024
_RESERVE_STEP_BYTES = 4 * 1024
_DEFAULTS = asdict(Run(0, "")) | asdict(Cost())


class LedgerFile:
    """Implements `Ledger` as files in the state folder."""

    name = "ledger.jsonl"

    def __init__(self, state: Path) -> None:
        self._state = state
        self._path, self._running = state / self.name, state / RUNNING

    def read(self, has_lock: bool) -> PastRuns:
        """Read both files. To a caller without the lock, a live run would look killed."""
        was_writing = not has_lock and is_writing(self._state)
        damage, unfinished = [], None
        # Read first: a run that ends meanwhile is then found in one place or the other.
        try:
            unfinished = _from_entry(read_checksummed(self._running))
        except FileNotFoundError:
            pass
        except ValueError:
            damage.append(Problem(RUNNING, "fails its checksum"))
        runs, bad_lines = self._read_lines()
        if bad_lines:
            damage.append(Problem(self.name, f"has damaged entries ({len(bad_lines)})"))
        if unfinished and runs and unfinished.id <= runs[-1].id:
            unfinished = None
        if was_writing or (not has_lock and is_writing(self._state)):
            if unfinished:
                unfinished.outcome = "running"
            return PastRuns(runs, unfinished, [])  # its last line may be half written
        if unfinished:
            unfinished.outcome = "interrupted"
            unfinished.error = "It was killed; its figures are those it last saved."
        return PastRuns(runs, unfinished, damage)

    def _read_lines(self) -> tuple[list[Run], list[bytes]]:
        """Return the undamaged entries and the damaged lines."""
        runs: list[Run] = []
        bad_lines, content = [], b""
        with suppress(FileNotFoundError):
            content = self._path.read_bytes()
        # Split where an entry starts, so that a damaged line end costs one entry and not two.
        before, *entries = content.split(LINE_START)
        for line in filter(None, [before, *(LINE_START + entry for entry in entries)]):
            first, end, rest = line.partition(b"\n")
            try:
                runs.append(_from_entry(verify_checksum(first + end), runs[-1] if runs else None))
                bad_lines += [rest] if rest else []
            except ValueError:
                bad_lines.append(line)
        return runs, bad_lines

    def repair(self) -> None:
        """Keep the undamaged entries, and set the rest aside for a person to read."""
        runs, bad_lines = self._read_lines()
        if bad_lines:
            with open(self._state / _QUARANTINE, "ab") as file:
                file.writelines(line.rstrip(b"\n") + b"\n" for line in bad_lines)
            self._write_all(runs)

    def amend(self, runs: list[Run]) -> None:
        """Write the file afresh. The caller has repaired any damage."""
        amended = {run.id: run for run in runs}
        self._write_all([amended.get(run.id, run) for run in self._read_lines()[0]])

    def _write_all(self, runs: list[Run]) -> None:
        replace_file(self._path, b"".join(map(with_checksum, map(_to_entry, runs, [None, *runs]))))

    def note_start(self, run: Run) -> None:
        """Write `running.json`."""
        self._with_reserve(lambda: replace_file(self._running, with_checksum(_to_entry(run))))

    def note_progress(self, run: Run) -> None:
        """Write `running.json` again. A full disk is for the run itself to report."""
        with suppress(OSError):
            replace_file(self._running, with_checksum(_to_entry(run)), durable=False)

    def append(self, run: Run, previous: Run | None) -> None:
        """Add a line. On failure the ledger is as it was, and `running.json` tells the next run."""
        line = with_checksum(_to_entry(run, previous))
        self._with_reserve(lambda: _append_line(self._path, line))
        self._running.unlink(missing_ok=True)
        # As much reserve as there is room for. Random, so that no file system compresses it away.
        with suppress(OSError), open(self._state / _RESERVE, "ab", buffering=0) as file:
            if file.tell() < _RESERVE_BYTES:
                file.write(os.urandom(_RESERVE_BYTES - file.tell()))

    def replace_last(self, count: int, run: Run) -> None:
        """Write the file afresh, and rename it into place. A failure is as for `append`."""
        kept = self._path.read_bytes().rsplit(LINE_START, count)[0]
        self._with_reserve(lambda: replace_file(self._path, kept + with_checksum(_to_entry(run))))
        self._running.unlink(missing_ok=True)

    def _with_reserve(self, write: Callable[[], None]) -> None:
        """Call `write`, and on a full disk shrink the reserve until it succeeds."""
        reserve = self._state / _RESERVE
        while True:
            try:
                return write()
            except OSError as error:
                left = reserve.stat().st_size if reserve.exists() else 0
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not left:
                    raise
                os.truncate(reserve, max(left - _RESERVE_STEP_BYTES, 0))


def _to_entry(run: Run, previous: Run | None = None) -> dict[str, Any]:
    """Return a run as JSON, without default values, or problems that repeat the last run's."""
    entry = run.to_dict()
    entry["cost"] = {key: v for key, v in entry["cost"].items() if v != _DEFAULTS[key]}
    entry = {key: value for key, value in entry.items() if value != _DEFAULTS[key]}
    if previous and run.problems and run.problems == previous.problems:
        entry["problems"] = "same"
    return {"v": LEDGER_VERSION, **entry}


def _from_entry(entry: dict[str, Any], previous: Run | None = None) -> Run:
    check_ledger_version(entry.pop("v"))
    repeats = entry.get("problems") == "same"
    run = Run.from_dict({**entry, "problems": []} if repeats else entry)
    if repeats and previous:
        run.problems = previous.problems
    return run


def _append_line(path: Path, line: bytes) -> None:
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise
