"""Rewriting a generation without its deleted documents, which the engine rarely drops by itself."""

from typing import Any

from ..index.draft import Draft
from ..index.generations import Generation
from ..index.snapshot import Snapshot
from .file_table import FileTable

_MAX_DELETED_SHARE = 0.2
_MAX_GROWTH = 1.6


def source_bytes(table: FileTable) -> int:
    return sum(
        entry.size for source in table.values() for entry in source.files.values() if entry.marks
    )


def is_wasteful(generation: Generation, table: FileTable) -> bool:
    deleted = generation.slots - generation.records
    fresh_size = generation.manifest.fresh_ratio * max(source_bytes(table), 1)
    return (
        deleted > generation.slots * _MAX_DELETED_SHARE
        or generation.size > fresh_size * _MAX_GROWTH
    )


def copy_records(generation: Generation, analysis: dict[str, Any], draft: Draft) -> None:
    """From the stored records, so that it needs no source to be in reach."""
    from .jobs import Preparer

    preparer = Preparer(analysis)
    for record in Snapshot(generation).all_records():
        draft.add([preparer.document(record)])
