"""Telling a source whose files were all taken away from a mount point with nothing mounted.

Both are empty folders, but only the first is the very folder that a sync found files in. The
disposable `source-folders.json` has that folder's device and inode for each source.
"""

import os
from contextlib import suppress

from ...schemas.settings import Settings
from ..files.checksums import read_checksummed, replace_file, with_checksum

_NAME = "source-folders.json"


def is_there(settings: Settings, name: str) -> bool:
    """Tell whether a local source is within reach, so that a file which it lacks has gone."""
    root = settings.resolve(settings.sources[name].path or "")
    try:
        return _has_entries(str(root)) or _noted(settings).get(name) == _identity(str(root))
    except OSError:
        return os.path.isfile(root)


def note_folders(settings: Settings) -> None:
    """Note the folder of each local source, unless it is empty. The caller holds the lock."""
    noted = _noted(settings)
    now = dict(noted)
    for name, path in ((s.name, s.path) for s in settings.sources.values() if s.path):
        root = str(settings.resolve(path))
        with suppress(OSError):
            now |= {name: _identity(root)} if _has_entries(root) else {}
    if now != noted:
        with suppress(OSError):
            replace_file(settings.state / _NAME, with_checksum(now), durable=False)


def _has_entries(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return any(entries)


def _identity(folder: str) -> list[int]:
    info = os.stat(folder)
    return [info.st_dev, info.st_ino]


def _noted(settings: Settings) -> dict[str, list[int]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(read_checksummed(settings.state / _NAME))
    return {}
