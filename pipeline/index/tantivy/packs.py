"""Files of ranking data, kept beside Tantivy's segments.

A search reads this data for dozens of records. Tantivy's own store takes ten times as long to give
it back as a mapped file does. A document's `terms_at` field holds the location of its entry.

An entry of `<n>.terms` is a 4-byte length and that many bytes, laid out by `index/record_terms.py`.
It has a CRC-32 of its own, as a stored record does, because the engine does not verify what it
reads.
"""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path

SUFFIX = ".terms"
LOCATION_FIELD = "terms_at"
# A location is a pack's number, above this many bits of offset.
_OFFSET_BITS = 40


def pack_name(number: int) -> str:
    """Return the name of a pack's file."""
    return f"{number}{SUFFIX}"


def pack_number(name: str) -> int:
    """Return the number of a pack's file."""
    return int(name.removesuffix(SUFFIX))


def locations_in(number: int) -> tuple[int, int]:
    """Return the first and the last location that a pack can have."""
    return number << _OFFSET_BITS, (number + 1 << _OFFSET_BITS) - 1


class PackWriter:
    """Appends entries to one pack, which must not be shared with a published generation."""

    def __init__(self, folder: Path, number: int) -> None:
        self._file = open(folder / pack_name(number), "ab")  # noqa: SIM115
        self._location = number << _OFFSET_BITS | self._file.tell()

    def add(self, entry: bytes) -> int:
        """Write an entry, and return its location."""
        location = self._location
        self._location += self._file.write(len(entry).to_bytes(4, "little") + entry)
        return location

    def close(self) -> None:
        """Flush the pack to disk, and close it."""
        with self._file:
            self._file.flush()
            os.fsync(self._file.fileno())


class PackReader:
    """Maps a generation's packs at once, so that they stay readable after it is removed."""

    def __init__(self, folder: Path, file_names: Iterable[str]) -> None:
        self._packs: dict[int, memoryview] = {}
        for name in file_names:
            if name.endswith(SUFFIX) and os.path.getsize(folder / name):
                with open(folder / name, "rb") as file:
                    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                self._packs[pack_number(name)] = memoryview(mapped)

    def read(self, location: int) -> memoryview:
        """Return the entry at a location. If that is damaged, the bytes fail their checksum."""
        number, start = divmod(location, 1 << _OFFSET_BITS)
        pack = self._packs.get(number) or memoryview(b"")
        size = int.from_bytes(pack[start : start + 4], "little")
        return pack[start + 4 : start + 4 + size]
