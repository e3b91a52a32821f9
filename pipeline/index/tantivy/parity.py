"""Parity files, from which any one damaged file of a generation is restored byte for byte.

Files of about one size form a group, and its parity file is their XOR, as in a RAID 4 array. So
each file of the group, the parity file too, is the XOR of the others, cut to its own size. Many
small segments would bound a repair as well, but each segment slows every search.

A group passes to the next generation while all its files do, so a small sync reads few files.
"""

import errno
import os
import zlib
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from ....schemas.errors import IndexDamagedError
from .generations import PARITY_SUFFIX, Generation

# For each parity file, the files that it covers.
Groups = dict[str, list[str]]

_GROUP_FILES = 8
# Small files change with every sync, so they share no group with large ones.
_LARGE_FROM_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16


def write_groups(folder: Path, files: list[str], crcs: dict[str, int]) -> Groups:
    """Write parity files that cover those files. Add to `crcs` each CRC-32 that it lacks.

    Raises IndexDamagedError if a file fails its checksum, so that no damage enters a parity file.
    A group whose parity finds no room is left for the next commit, so that changes never wait.
    """
    sizes = {name: os.path.getsize(f"{folder}/{name}") for name in files}
    by_size = sorted(files, key=lambda name: (-sizes[name], name))
    large = sum(sizes[name] >= _LARGE_FROM_BYTES for name in by_size)
    groups = [
        names[at : at + _GROUP_FILES]
        for names in (by_size[:large], by_size[large:])
        for at in range(0, len(names), _GROUP_FILES)
    ]
    written = {}
    for number, group in enumerate(groups):
        name = f"{folder.name[4:]}-{number}{PARITY_SUFFIX}"
        try:
            crcs[name], found = _write_xor(folder, group, folder / name, sizes[group[0]])
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            (folder / name).unlink(missing_ok=True)
            continue
        written[name] = group
        for member, crc in found.items():
            if crcs.setdefault(member, crc) != crc:
                raise IndexDamagedError(f"{folder.name}/{member}", "fails its checksum")
    return written


def restore(generation: Generation, damaged: Collection[str]) -> list[str]:
    """Put back each file that is the only damaged one of its group, and return their names."""
    folder, checksums, restored = generation.folder, generation.every_checksum, []
    temporary = folder.parent / "restored.tmp"
    for parity, members in generation.manifest.parity.items():
        others = [name for name in (parity, *members) if name not in damaged]
        if len(others) != len(members):
            continue
        (name,) = {parity, *members} - set(others)
        size, mtime_ns, crc = checksums[name]
        with suppress(OSError):  # the sync then redoes the file's records
            if _write_xor(folder, others, temporary, size, durable=True)[0] == crc:
                os.utime(temporary, ns=(mtime_ns, mtime_ns))
                os.replace(temporary, folder / name)  # a reader may have the damaged file mapped
                restored.append(name)
    return restored


def _write_xor(
    folder: Path, sources: list[str], target: Path, size: int, durable: bool = False
) -> tuple[int, dict[str, int]]:
    """Write the first `size` bytes of the sources' XOR. Return their CRC-32, and each source's."""
    crc, source_crcs = 0, dict.fromkeys(sources, 0)
    with ExitStack() as stack:
        files = {name: stack.enter_context(open(folder / name, "rb")) for name in sources}
        output = stack.enter_context(open(target, "wb"))
        for start in range(0, size, _PIECE_BYTES):
            length, pieces = min(size - start, _PIECE_BYTES), []
            for name, file in files.items():
                if piece := file.read(length):
                    source_crcs[name] = zlib.crc32(piece, source_crcs[name])
                    pieces.append(piece)
            crc = zlib.crc32(xor := _xor(pieces, length), crc)
            output.write(xor)
        if durable:
            output.flush()
            os.fsync(output.fileno())
    return crc, source_crcs


def _xor(pieces: list[bytes], length: int) -> bytes:
    """Return the XOR of the pieces, as if zeros filled each one up to the length."""
    if len(pieces) == 1:
        return pieces[0].ljust(length, b"\0")
    total = 0
    for piece in reversed(pieces):  # the shortest first, which keeps the total short
        total ^= int.from_bytes(piece, "little")
    return total.to_bytes(length, "little")
