"""Whether a record still is what its file holds."""

import os
from pathlib import Path

from ....schemas.errors import InputError
from ....schemas.record import Record, content_hash
from ....schemas.settings import Settings
from ...index.summary import IndexSummary
from ...sources.local import locate, read_file, signature


class Staleness:
    """Checks the records of one state of the index, and remembers the hashes of their files."""

    def __init__(self, index: IndexSummary) -> None:
        self._unconfirmed = {source: set(files) for source, files in index.unconfirmed.items()}
        self._is_shared = bool(index.shared_as)
        self._roots: dict[str, Path] = {}
        self._hashes: dict[str, tuple[str | None, str]] = {}

    def is_stale(self, record: Record, settings: Settings) -> bool:
        """Tell whether its file has changed or gone, or the last sync could not confirm it."""
        source = settings.sources[record.source]
        unconfirmed = record.file in self._unconfirmed.get(record.source, ())
        if unconfirmed or bool(record.file) != bool(source.path or source.servers):
            return True
        if source.path is None:
            return False
        if (root := self._roots.get(source.path)) is None:
            root = self._roots[source.path] = settings.resolve(source.path)
        location = locate(root, record.file)
        try:
            known = self._hashes.get(location)
            if not known or known[0] != signature(os.stat(location)):
                content, file_signature = read_file(location, source.kind)
                known = self._hashes[location] = file_signature, _hash(content, record)
        except (OSError, InputError):
            # A machine that shares the index need not have the source, and then trusts the sync.
            return not self._is_shared or os.path.exists(root)
        return known[1] != record.file_hash


def _hash(content: bytes, record: Record) -> str:
    """Hash a record's file. Most pages hold their file's very text, which is quicker to compare."""
    is_same = record.kind == "page" and content == record.text.encode(errors="surrogatepass")
    return record.file_hash if is_same else content_hash(content)
