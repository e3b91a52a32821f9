"""Small files that are replaced whole and carry their own checksum.

Such a file, or a line of a log, is `{"crc32":"111f3e40","data":{"generation":"gen-000042"}}`. The
CRC-32 covers the bytes of `data` as written. A file is replaced by writing `<name>.tmp` and
renaming it.
"""

import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# How every checksummed line starts, by which a log finds a whole line that follows a cut one.
LINE_START = b'{"crc32":'


def with_checksum(value: Any) -> bytes:
    """One line of JSON: `{"crc32":"…","data":…}`, where the checksum covers the bytes of `data`."""
    data = json.dumps(value, separators=(",", ":")).encode()
    return b'{"crc32":"%08x","data":%s}\n' % (zlib.crc32(data), data)


def verify_checksum(line: bytes) -> Any:
    """Return the value. Raises ValueError unless the line is just as `with_checksum` wrote it."""
    return json.loads(verified_data(line))


def verified_data(line: bytes) -> bytes:
    """Return the line's `data` as unparsed JSON. Raises ValueError as `verify_checksum` does."""
    data = line[27:-2]
    if line[:27] != b'{"crc32":"%08x","data":' % zlib.crc32(data) or line[-2:] != b"}\n":
        raise ValueError("its checksum does not match")
    return data


def verified_lines(lines: Iterable[bytes]) -> tuple[list[Any], int]:
    """Return the values on the lines of a log, and the number of damaged lines."""
    values, damaged = [], 0
    for line in lines:
        # A line that a full disk cut short has the next one joined to it.
        whole = line[max(line.rfind(LINE_START), 0) :]
        try:
            values.append(verify_checksum(whole))
            damaged += whole != line
        except ValueError:
            damaged += 1
    return values, damaged


def read_checksummed(path: Path) -> Any:
    """Return the value in a checksummed file. Raises OSError, or ValueError if it is damaged."""
    return verify_checksum(path.read_bytes())


def write_file(path: Path, content: bytes, durable: bool = True) -> None:
    """Write a file that nobody reads yet. With `durable`, wait until its bytes are on disk."""
    with open(path, "wb") as file:
        file.write(content)
        file.flush()
        if durable:
            os.fsync(file.fileno())


def replace_file(path: Path, content: bytes, durable: bool = True) -> None:
    """Write a file whole, by a rename. With `durable`, wait until it is on disk.

    On failure the old file stays. A kill can leave `<name>.tmp`, which the next sync removes.
    """
    temporary = path.with_name(path.name + ".tmp")
    try:
        write_file(temporary, content, durable)
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        flush_folder(path.parent)


def flush_folder(folder: Path) -> None:
    """Wait until a folder's renames and new files are on disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def file_crc(path: Path) -> int:
    """Return the CRC-32 of a file of any size."""
    crc = 0
    with open(path, "rb", buffering=0) as file:
        # In large pieces, since each one interrupts the other threads twice. One buffer serves
        # for all of them, because fresh memory costs as much as the checksum.
        buffer = memoryview(bytearray(min(os.fstat(file.fileno()).st_size, 1 << 20)))
        while size := file.readinto(buffer):
            crc = zlib.crc32(buffer[:size], crc)
    return crc
