"""A record as the bytes that an engine stores."""

import json
import zlib
from itertools import repeat
from operator import attrgetter

from ...schemas.passages import Passages
from ...schemas.record import AgentDetail, Link, PageDetail, Record, Section, ToolDetail

_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
# The stored order of a record's short values. To change it is to change the index's format.
_HEAD_FIELDS = (
    *("id", "kind", "source", "path", "title", "aliases", "summary", "lang", "detail", "sections"),
    *("signals", "digest", "file", "file_hash", "links", "updated", "properties", "target"),
)
_head_values = attrgetter(*_HEAD_FIELDS)
_DETAILS = {"page": PageDetail, "agent": AgentDetail, "tool": ToolDetail}


def pack_record(record: Record) -> bytes:
    """Serialize a record with a checksum, since an engine does not verify what it reads.

    The parts are its head as a JSON array, its body, its text, its display lines and its passages,
    with the byte 0xFF between them, which UTF-8 never has.
    """
    texts = (_to_json(_head_values(record)), record.body, record.text, record.display_lines)
    parts = [text.encode(errors="surrogatepass") for text in texts]
    payload = b"\xff".join([*parts, record.passages.packed])
    return zlib.crc32(payload).to_bytes(4, "little") + payload


def unpack_record(packed: bytes) -> Record:
    """Read a stored record. Raises ValueError if it is damaged."""
    view = memoryview(packed)
    if zlib.crc32(view[4:]).to_bytes(4, "little") != packed[:4]:
        raise ValueError("a stored record fails its checksum")
    texts, start = [], 4
    for _ in range(4):
        end = packed.index(b"\xff", start)
        texts.append(str(view[start:end], "utf-8", "surrogatepass"))
        start = end + 1
    head, body, text, display_lines = texts
    values = dict(zip(_HEAD_FIELDS, json.loads(head), strict=True))
    values["detail"] = _DETAILS[values["kind"]](*values["detail"])
    # As `_make` does, without a Python call for each of a page's hundreds of rows.
    values["sections"] = list(map(tuple.__new__, repeat(Section), values["sections"]))
    values["links"] = list(map(tuple.__new__, repeat(Link), values["links"]))
    passages = Passages(packed[start:])
    return Record(**values, body=body, text=text, passages=passages, display_lines=display_lines)
