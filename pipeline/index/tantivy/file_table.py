"""The file table of a generation, in sorted parts so that a small sync reads and writes few.

`files.json` lists the parts, each with its first key. A part that a sync leaves as it is gets a
hard link in the next generation.

Entries are sorted by source and translation key, at most 800 to a part. A part is
`{source: {file: entry}}`, and an entry lists the fields of a `FileEntry` in order. Its hash is the
first 32 hex digits of a SHA-256, and each record's digest is cut to 12.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from ....schemas.errors import IndexDamagedError
from ....schemas.quick_classes import NamedTuple
from ...files.checksums import verified_data, verify_checksum, with_checksum, write_file
from ..store import FileEntry, FileTable, InSource
from .generations import FILE_TABLE, link_or_copy, unreadable

_PART_ENTRIES = 400
_KEY, _SIZE, _RECORDS = map(FileEntry._fields.index, ("translation_key", "size", "record_hashes"))
_LAST_CHARACTER = "\U0010ffff"
# A source, a translation key and a file.
_Key = tuple[str, str, str]


class _Part(NamedTuple):
    name: str
    first: _Key
    size: int
    # The size of the files that its records came from.
    source_bytes: int


def load(folder: Path, prefixes: Sequence[InSource] | None, verify_all: bool) -> FileTable:
    """Read the whole table, or the entries whose translation key has one of the prefixes.

    Raises IndexDamagedError if a part that is read is damaged, or with `verify_all` any part.
    """
    parts = _list_parts(folder)
    for part in parts if verify_all else ():
        _read(folder, part.name, verified_data)
    if prefixes is not None:
        firsts, wanted = [part.first for part in parts], set[int]()
        for source, prefix in prefixes:
            start = _part_of((source, prefix, ""), firsts)
            end = _part_of((source, prefix + _LAST_CHARACTER, ""), firsts)
            wanted.update(range(start, end + 1))
        parts = [part for number, part in enumerate(parts) if number in wanted]
    table: FileTable = {}
    for part in parts:
        for source, rows in _read(folder, part.name).items():
            if prefixes is not None:
                starts = tuple(prefix for name, prefix in prefixes if name == source)
                rows = {file: row for file, row in rows.items() if row[_KEY].startswith(starts)}
            entries = starmap(FileEntry, rows.values())
            table.setdefault(source, {}).update(zip(rows, entries, strict=True))
    return table


def write(folder: Path, base: Path | None, old: FileTable, new: FileTable) -> tuple[list[str], int]:
    """Write the table of `base`, with the `new` entries in place of the `old` ones.

    Returns the names of its parts, and the size of the source files that have records.
    """
    base_parts = _list_parts(base) if base else []
    firsts = [part.first for part in base_parts]
    edits: dict[int, dict[_Key, FileEntry | None]] = {}
    for key, entry in (dict.fromkeys(_by_key(old)) | _by_key(new)).items():
        edits.setdefault(_part_of(key, firsts), {})[key] = entry
    parts = [] if base_parts else _write_parts(folder, 0, edits.get(0, {}))
    for number, part in enumerate(base_parts):
        assert base
        if number in edits:
            parts += _write_parts(folder, number, _by_key(_read(base, part.name)) | edits[number])
        else:
            link_or_copy(part.name, base, folder)
            parts.append(part)
    write_file(folder / FILE_TABLE, with_checksum(parts))
    return [part.name for part in parts], sum(part.source_bytes for part in parts)


def _write_parts(folder: Path, number: int, entries: dict[_Key, Any]) -> list[_Part]:
    """Write the entries that are not None as one part, or as several if there are many."""
    keys = sorted(key for key, entry in entries.items() if entry)
    size = _PART_ENTRIES if len(keys) > 2 * _PART_ENTRIES else 2 * _PART_ENTRIES
    parts = []
    for start in range(0, len(keys), size):
        table: FileTable = {}
        source_bytes = 0
        for key in keys[start : start + size]:
            entry = table.setdefault(key[0], {})[key[2]] = entries[key]
            source_bytes += entry[_SIZE] if entry[_RECORDS] else 0
        name, content = (
            f"files-{folder.name[4:]}-{number}-{start // size}.json",
            with_checksum(table),
        )
        write_file(folder / name, content)
        parts.append(_Part(name, keys[start], len(content), source_bytes))
    return parts


def _part_of(key: _Key, firsts: list[_Key]) -> int:
    return max(bisect_right(firsts, key) - 1, 0)


def _by_key(table: dict[str, dict[str, Any]]) -> dict[_Key, Any]:
    """Key a table's entries, which may still be the lists that a part stores."""
    return {
        (source, entry[_KEY], file): entry
        for source, files in table.items()
        for file, entry in files.items()
    }


def _list_parts(folder: Path) -> list[_Part]:
    rows = _read(folder, FILE_TABLE)
    return [_Part(name, tuple(first), *sizes) for name, first, *sizes in rows]


def _read(folder: Path, name: str, decode: Callable[[bytes], Any] = verify_checksum) -> Any:
    try:
        return decode((folder / name).read_bytes())
    except (OSError, ValueError) as error:
        raise IndexDamagedError(f"{folder.name}/{name}", unreadable(error)) from None
