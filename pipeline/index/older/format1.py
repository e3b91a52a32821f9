"""Reading what format 1 (mulu 0.1) stored, in order to migrate it.

This file is frozen: it describes bytes that are on users' disks, so it must not follow changes to
today's fields or to the way that today's records are packed.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from ....schemas.record import Record
from ..store import FileEntry, FileTable, record_hash
from . import format2

_FIELDS = (
    "words name summary grams signals structured exact id source kind lang path file kin group "
    "id_key digest_key length capped has_han record analysis"
)


def has_its_fields(field_names: list[str]) -> bool:
    """Recognize the format by the engine's fields, for an index whose manifest is damaged."""
    return " ".join(field_names) == _FIELDS


def record_values(packed: bytes) -> dict[str, Any]:
    """Decode a record into format 2's values. It has that layout, and lacks three of its keys."""
    return {"links": [], "updated": None, "properties": {}} | format2.record_values(packed)


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of a manifest that a migration needs."""
    return {
        k: stored[k] for k in ("format", "run", "analysis", "unconfirmed", "engine", "checksums")
    }


def file_table(stored: dict[str, Any], records: Iterable[Record]) -> FileTable:
    """Convert a file table. It named records by hashes, so the ids come from `records`."""
    names = {_hash(record.id)[:12]: record_hash(record)[0] for record in records}
    table: FileTable = {}
    for source, (kind, files) in stored.items():
        table[source] = {}
        for file, (file_hash, size, marks, problems, confirmed, _validators) in files.items():
            pairs = [
                (marks[at : at + 12], marks[at + 12 : at + 24]) for at in range(0, len(marks), 24)
            ]
            # A record whose stored copy is lost still counts, under a made-up name.
            unnamed = "" if kind == "wiki" else "#{}"
            hashes = {names.get(key, unnamed.format(key)): digest for key, digest in pairs}
            table[source][file] = FileEntry(file_hash, size, hashes, problems, confirmed)
    return table


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
