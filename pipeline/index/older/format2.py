"""Reading the records of format 2 (mulu 0.2).

This file is frozen: it must not follow changes to the way that today's records are packed.

Format 2's file table, manifest and ranking data need no decoder, since today's only add to them.
"""

import json
import zlib
from typing import Any


def record_values(packed: bytes) -> dict[str, Any]:
    """Decode `CRC-32 | JSON head | 0xFF | body | 0xFF | text`. Raises ValueError if damaged.

    The head has `id`, `kind`, `source`, `path`, `title`, `aliases`, `summary`, `lang`, `signals`,
    `detail`, `digest`, `file`, `file_hash`, `updated` and `properties`, and two lists of rows:
    `sections` (name, line, level) and `links` (target, text, line, kind).
    """
    if zlib.crc32(packed[4:]).to_bytes(4, "little") != packed[:4]:
        raise ValueError("a stored record fails its checksum")
    head, body, text = (part.decode(errors="surrogatepass") for part in packed[4:].split(b"\xff"))
    return {**json.loads(head), "body": body, "text": text}
