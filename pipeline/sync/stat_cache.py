"""A disposable note of each file's signature.

It spares a sync from hashing unchanged files. While it is of the current index, it also tells
which few entries of the file table a sync needs to read.

`stat-cache.bin` is a CRC-32 and then, in `marshal` form, a run's number (for a cluster, its state's
name) and for each file `"size mtime_ns ctime_ns inode hash"`.
"""

import marshal
import zlib
from contextlib import suppress
from itertools import compress, repeat
from operator import itemgetter, ne
from pathlib import Path

from ...schemas.quick_classes import NamedTuple
from ..files.checksums import read_checksummed, replace_file

_NAME = "stat-cache.bin"
_FORMAT_1_NAME = "stat-cache.json"
_without_hash = itemgetter(slice(-33))  # and without the space before it


class CachedSource(NamedTuple):
    """One source's files. Each file in the table is in `signatures` or in `always_check`."""

    read_as: str
    # For each file: its signature, a space, and the hash of the bytes that had it.
    signatures: dict[str, str]
    # Files that every sync must look at, such as those that have problems.
    always_check: list[str]
    # The commit that was checked out, if the source is in git.
    commit: str = ""

    def maybe_changed(self, listed: dict[str, str], read_as: str) -> set[str]:
        """Return the files that may be new, changed or gone, given their signatures now."""
        known = self.signatures if read_as == self.read_as else {}
        before = map(_without_hash, map(known.get, listed, repeat("")))
        changed = list(compress(listed, map(ne, before, listed.values())))
        # If as many known files are listed as there are, none of them is gone.
        still_listed = len(listed) - sum(file not in self.signatures for file in changed)
        gone = self.signatures.keys() - listed.keys() if still_listed < len(self.signatures) else ()
        return {*changed, *gone, *self.always_check}


class StatCache(NamedTuple):
    """The files as they were after the run that made one state of the index."""

    # The `identity` of that state.
    run: int | str | None
    sources: dict[str, CachedSource]

    def of(self, source: str) -> CachedSource:
        """Return a source's files, of which there may be none."""
        return self.sources.get(source) or CachedSource("", {}, [])


EMPTY = StatCache(None, {})


def load(state: Path) -> StatCache:
    """Return the cache, or an empty one if it is missing, damaged or another Python's."""
    with suppress(OSError, ValueError, EOFError):
        content = memoryview((state / _NAME).read_bytes())
        if content[:4] == _checksum(content[4:]):
            run, sources = marshal.loads(content[4:])
            return StatCache(run, {name: CachedSource(*row) for name, row in sources.items()})
    with suppress(OSError, ValueError, TypeError):
        earlier = dict(read_checksummed(state / _FORMAT_1_NAME))
        return StatCache(None, {name: CachedSource("", f, []) for name, f in earlier.items()})
    return EMPTY


def save(state: Path, cache: StatCache) -> None:
    """Replace the cache, if there is room. `marshal` takes a fraction of the time of JSON."""
    content = marshal.dumps((cache.run, {name: tuple(s) for name, s in cache.sources.items()}), 2)
    with suppress(OSError):
        replace_file(state / _NAME, _checksum(content) + content, durable=False)
        (state / _FORMAT_1_NAME).unlink(missing_ok=True)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")
