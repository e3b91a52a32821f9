"""Writing the search log: checksummed lines, which any process may append without waiting.

A line is a search or a read. A full file replaces the older one, so there are two at most. A line
that cannot be written is dropped, since the reply matters more.
"""

import fcntl
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...schemas.hits import SearchReply
from ...schemas.request import SearchRequest
from ...schemas.settings import Settings
from ..context.tokens import load_tokenizer
from ..files.checksums import with_checksum
from ..files.state_folder import make_state_folder

if TYPE_CHECKING:
    from ...schemas.replies import Context

MAX_FILE_BYTES = 4_000_000
_MAX_CHARS, _MAX_WORDINGS, _MAX_HITS = 1_000, 5, 20
_PRIVATE = 0o600


def log_files(settings: Settings) -> tuple[Path, Path]:
    """Return the older file of the log, and the one that is being written."""
    return settings.state / "searches.old.jsonl", settings.state / "searches.jsonl"


def log_search(
    settings: Settings,
    request: SearchRequest,
    reply: "SearchReply | Context | None",
    caller: str | None,
    purpose: str | None,
) -> None:
    """Log a search and its reply, which is None if the policy refused the caller."""
    if reply is None:
        outcome, hits, tokens = "denied", [], 0
    else:
        outcome = "weak" if reply.weak and reply.status == "ok" else reply.status
        if isinstance(reply, SearchReply):
            hits = [hit.id for hit in reply.hits]
            shown = (text for hit in reply.hits for text in (hit.title, hit.snippet))
            tokens = load_tokenizer(None).count("\n".join(shown))
        else:
            hits, tokens = reply.included, reply.tokens
    query, *also = map(_bounded, request.wordings[:_MAX_WORDINGS])
    asked = {"query": query, "also": also, "filtered": any(request.filters.values())}
    answered = {"outcome": outcome, "tokens": tokens, "hits": hits[:_MAX_HITS]}
    _append(settings, caller, {"purpose": purpose and _bounded(purpose), **asked, **answered})


def log_read(settings: Settings, id: str, caller: str | None) -> None:
    """Log that a caller has read a record."""
    _append(settings, caller, {"read": id})


def _bounded(text: str) -> str:
    return text[:_MAX_CHARS].encode(errors="replace").decode()


def _append(settings: Settings, caller: str | None, fields: dict[str, Any]) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = with_checksum({"at": now, "caller": caller and _bounded(caller), **fields})
    older, current = log_files(settings)
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError):
        make_state_folder(settings.state)
        descriptor = os.open(current, flags, _PRIVATE)
        try:
            os.fchmod(descriptor, _PRIVATE)  # a restored copy may have another mode
            os.write(descriptor, line)
            if (written := os.fstat(descriptor)).st_size >= MAX_FILE_BYTES:
                # Only one process renames it, or a second would put the new file over the full one.
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(written, os.stat(current)):
                    os.replace(current, older)
        finally:
            os.close(descriptor)
