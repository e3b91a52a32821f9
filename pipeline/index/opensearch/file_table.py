"""The file table, as one document for each file."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence

from ....schemas.fields import SEPARATOR
from ....schemas.query import EVERYTHING, Node, Prefix, any_of
from ....schemas.record import file_key
from ..store import FileEntry, FileTable, InSource
from .client import Json
from .mapping import ENTRY, ENTRY_FILE, ENTRY_KEY, ENTRY_PART, FILE_VERSION, file_version, fitted
from .queries import compile_node
from .snapshot import Snapshot, stored_bytes

_PREFIXES_AT_A_TIME = 4_000


def entry_documents(table: FileTable, part: int) -> Iterator[Json]:
    """Yield the document of each entry."""
    for source, files in table.items():
        for file, entry in files.items():
            key = file_key(source, file)
            yield {
                ENTRY_PART: part,
                FILE_VERSION: file_version(key, part),
                ENTRY_FILE.name: key,
                ENTRY_KEY.name: fitted(source + SEPARATOR + entry.translation_key),
                ENTRY: b64encode(json.dumps([source, file, entry]).encode()).decode(),
            }


def load(snapshot: Snapshot, prefixes: Sequence[InSource] | None) -> FileTable:
    """Read the whole table, or the entries whose translation key has one of the prefixes."""
    nodes: list[Node] = [EVERYTHING]
    if prefixes is not None:
        starts = [Prefix(ENTRY_KEY, source + SEPARATOR + start) for source, start in set(prefixes)]
        step = _PREFIXES_AT_A_TIME
        nodes = [any_of(starts[at : at + step]) for at in range(0, len(starts), step)]
    table: FileTable = {}
    for node in nodes:
        for hit in snapshot.scan(snapshot.entries(compile_node(node, False)), ENTRY):
            source, file, entry = json.loads(stored_bytes(hit, ENTRY))
            table.setdefault(source, {})[file] = FileEntry(*entry)
    return table
