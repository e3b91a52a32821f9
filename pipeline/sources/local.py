"""Reading the files of a source. Sources are only ever read."""

import os
import stat
import time
from pathlib import Path

from ...schemas.errors import InputError
from ...schemas.limits import MAX_CATALOG_BYTES, MAX_PAGE_BYTES
from ...schemas.settings import Source

# Every search reads the files of its hits, so what only a sync needs is imported where it is used.
_CATALOG_EXTENSIONS = (".json", ".jsonl", ".ndjson")


def signature(info: os.stat_result) -> str:
    """Return what changes when a file does. An edit can restore the mtime, but not the ctime."""
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"


def size_and_times(signature: str) -> tuple[int, int, int]:
    """Return the size, the mtime and the ctime in a `signature`. The times are in nanoseconds."""
    size, modified_ns, changed_ns = map(int, signature.split()[:3])
    return size, modified_ns, changed_ns


def is_indexable(name: str) -> bool:
    """Tell whether a file has an ending that some kind of source reads."""
    from ..formats.table import page_endings

    return name.lower().endswith(page_endings(documents=True) + _CATALOG_EXTENSIONS)


def endings_of(source: Source) -> tuple[str, ...]:
    """Return the endings of the files that a source reads from a folder."""
    from ..formats.table import page_endings

    return page_endings(bool(source.documents)) if source.kind == "wiki" else _CATALOG_EXTENSIONS


def locate(root: Path, file: str) -> str:
    """Return where a source's file is. The source may be that one file."""
    return os.path.join(root, file) if os.path.isdir(root) else str(root)


def target_of(root: Path, file: str) -> str:
    """Return a file's real path in its source, or nothing if no symlink leads to it."""
    from .paths import tidy_path

    real = os.path.relpath(os.path.realpath(locate(root, file)), os.path.realpath(root))
    return "" if real in (file, ".") else tidy_path(real)


def read_file(location: str, kind: str, documents: bool = True) -> tuple[bytes, str | None]:
    """The bytes, and a signature if one can vouch for them. Raises InputError."""
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            now, info = time.time_ns(), os.fstat(descriptor)
            if not stat.S_ISREG(info.st_mode):
                raise InputError("it is not a regular file; remove it or add it to `exclude`")
            if info.st_size > MAX_PAGE_BYTES:  # the lowest limit
                _check_size(info.st_size, location, kind, documents)
            content = os.read(descriptor, info.st_size + 1)
            if len(content) != info.st_size:  # it is being written, or came in part
                with open(descriptor, "rb", buffering=0, closefd=False) as file:
                    content += file.read()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(
            f"it cannot be read ({cause_of(error)}); check the file and its permissions"
        ) from None
    return content, signature(info) if is_settled(info.st_ctime_ns, now) else None


def _check_size(size: int, location: str, kind: str, documents: bool) -> None:
    from ..formats.table import format_of

    limit = format_of(location, documents).max_bytes if kind == "wiki" else MAX_CATALOG_BYTES
    if size > limit:
        raise InputError(f"it is over the limit of {limit >> 20} MiB; split or `exclude` it")


def is_settled(changed_ns: int, now_ns: int) -> bool:
    """Tell whether another change would show. One in the same tick of the clock would not."""
    tick = 20_000_000 if changed_ns % 10**9 else 2 * 10**9
    return now_ns - changed_ns > tick


def cause_of(error: OSError) -> str:
    """Return an error's cause, without the path."""
    return error.strerror or str(error)
