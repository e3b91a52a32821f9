"""A sorted table of lines in one file, of which a lookup reads a block or two.

The file is its blocks, their directory, and a footer with the directory's length and checksum. The
directory has the number of blocks, their offsets, their checksums, and a line for each first key.
Making one takes little more than a sort, which is several times quicker than filling a database.
"""

import struct
import sys
import zlib
from bisect import bisect_left, bisect_right
from itertools import accumulate
from mmap import mmap

_LINES_PER_BLOCK = 96
_FOOTER = struct.Struct("<II")


class DamagedTableError(ValueError):
    """A part of a table does not match its checksum."""


def pack(lines: list[bytes]) -> bytes:
    """Return the table of lines that are sorted by their keys. A key ends at the first tab."""
    starts = range(0, len(lines), _LINES_PER_BLOCK)
    blocks = [b"\n".join([b"", *lines[at : at + _LINES_PER_BLOCK]]) for at in starts]
    first_keys = b"\n".join([lines[at].partition(b"\t")[0] for at in starts])
    numbers = [len(blocks), 0, *accumulate(map(len, blocks)), *map(zlib.crc32, blocks)]
    directory = struct.pack(f"={len(numbers)}I", *numbers) + first_keys
    return b"".join([*blocks, directory, _FOOTER.pack(len(directory), zlib.crc32(directory))])


class Table:
    """Reads what `pack` made, and checks each part when it first reads it."""

    def __init__(self, content: bytes | mmap) -> None:
        self._content = content
        length, checksum = _FOOTER.unpack(content[-_FOOTER.size :].rjust(_FOOTER.size))
        directory = self._checked(-_FOOTER.size - length, -_FOOTER.size, checksum)
        count = int.from_bytes(directory[:4], sys.byteorder)
        if len(directory) < (keys_at := 8 * count + 8):
            raise DamagedTableError
        numbers = memoryview(directory)[4:keys_at].cast("I")
        self._offsets, self._checksums = numbers[: count + 1], numbers[count + 1 :]
        self._first_keys = directory[keys_at:].split(b"\n")
        self._is_checked = bytearray(count)

    def _checked(self, start: int, end: int, checksum: int) -> bytes:
        if zlib.crc32(part := self._content[start:end]) != checksum:
            raise DamagedTableError
        return part

    def _block(self, number: int) -> bytes:
        start, end = self._offsets[number], self._offsets[number + 1]
        if self._is_checked[number]:
            return self._content[start:end]
        block = self._checked(start, end, self._checksums[number])
        self._is_checked[number] = True
        return block

    def _blocks(self, first: int, end: int) -> bytes:
        return b"".join(map(self._block, range(first, end)))

    def starting_with(self, prefix: str) -> list[str]:
        """Return the rest of each line that starts with a part of a key, or a key and its tab."""
        start = prefix.encode("utf-8", "surrogatepass")
        keys, key = self._first_keys, start.removesuffix(b"\t")
        end = bisect_right(keys, start + b"\xff")
        if end and keys[end - 1] < key:  # as nearly always, one block has them all
            blocks = self._block(end - 1)
        else:
            blocks = self._blocks(max(bisect_left(keys, key) - 1, 0), end)
        found = blocks.split(b"\n" + start)[1:]
        return [rest.partition(b"\n")[0].decode() for rest in found] if found else []

    def find(self, text: str) -> str | None:
        """Return the rest of a key's last line, or "" if it only starts other keys, or None."""
        keys, key = self._first_keys, text.encode("utf-8", "surrogatepass")
        if after := bisect_right(keys, key):
            block = self._block(after - 1)
            if (wanted := b"\n" + key) in block:
                _, is_key, rest = block.rpartition(wanted + b"\t")
                return rest.partition(b"\n")[0].decode() if is_key else ""
        return "" if after < len(keys) and keys[after].startswith(key) else None

    def text(self) -> bytes:
        """Return all the lines, each after a line break."""
        return self._blocks(0, len(self._first_keys))
