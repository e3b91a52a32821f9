"""Selection rows on disk, each saved as it is paid for, so that an interrupted run resumes."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError

from ....schemas.errors import BusyError, UsageError
from ...context.quoting import escape_invisible
from ...files.checksums import replace_file
from .runner import Selection

_ROW = TypeAdapter(Selection)


def json_line(value: Any) -> bytes:
    """Encode a value as one line of JSON Lines."""
    return escape_invisible(json.dumps(value, ensure_ascii=False)).encode() + b"\n"


class Journal:
    """The rows of selections.jsonl. A last line that was cut short is dropped."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.rows: dict[tuple[int, str, str], Selection] = {}
        file.seek(0)
        *lines, torn = file.read().split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                self._keep(_ROW.validate_json(line))
            except ValidationError:
                raise UsageError(
                    f"{file.name}, line {number}: it is not a selection row. "
                    "Delete the line to ask that query again."
                ) from None
        file.truncate(file.tell() - len(torn))

    def _keep(self, row: Selection) -> None:
        self.rows[row.size, row.ranker, row.query_id] = row

    def add(self, row: Selection) -> None:
        """Append a row, and wait until it is on disk."""
        self._file.write(json_line(asdict(row)))
        self._file.flush()
        os.fsync(self._file.fileno())
        self._keep(row)


@contextmanager
def open_journal(out: Path, conditions: dict[str, Any]) -> Iterator[Journal]:
    """Lock and open the journal in `out`. Refuse one that was made under other `conditions`."""
    with open(out / "selections.jsonl", "a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"Another run is writing to {out}. Wait for it to end.") from None
        journal, path = Journal(file), out / "conditions.json"
        if not journal.rows:
            replace_file(path, json_line(conditions))
        elif changed := _changed(path, conditions):
            raise UsageError(
                f"{out} holds a run that differs in: {', '.join(changed)}. "
                "Repeat that run's command to resume it, or name another --out."
            )
        yield journal


def _changed(path: Path, conditions: dict[str, Any]) -> list[str]:
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return [path.name]
    return [name for name, value in conditions.items() if stored.get(name) != value]
