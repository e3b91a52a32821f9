"""Having a server answer from the files as they were half a second ago, and from a whole index.

A request first waits for any sync that is due. One that meets a missing or damaged index waits for
the repair, and is then answered again.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from ...schemas.errors import IndexDamagedError, IndexMissingError, NotFoundError
from ..context.quoting import quote
from .identity import Identity
from .mcp.replies import Answer
from .mcp.server import ToolAnswerer
from .mcp.tools import Answerer
from .refresh import Refresher

_Reply = TypeVar("_Reply")
# A little under the half second that is promised, since a notification takes a moment to come.
_MOST_AGE_S = 0.45
# Well under the minute that the least patient clients give a call.
_MOST_WAIT_S = 15
_NEW_PAGE_WAIT_S = 3
# A report that was already on its way can end the first wait too soon.
_REPAIR_WAITS = 2
_REPAIRABLE = (IndexMissingError, IndexDamagedError)
_NO_INDEX = {each.code for each in _REPAIRABLE}


def wait_for_saves(refresher: Refresher | None, most_age_s: float = _MOST_AGE_S) -> None:
    """Wait until the index has every save that is older than this, or until the wait's limit."""
    if refresher and refresher.current_at < (needed := time.monotonic() - most_age_s):
        # The limit is for all requests together, so that a long sync does not slow every one.
        since = max(refresher.current_at, refresher.started_at)
        refresher.wait_for(needed, until=since + _MOST_WAIT_S)


def with_repair(refresher: Refresher | None, lookup: Callable[[], _Reply]) -> _Reply:
    """Make a lookup. If the index is missing or damaged, make it again after the repair."""
    until = time.monotonic() + _MOST_WAIT_S
    for _ in range(_REPAIR_WAITS):
        try:
            return lookup()
        except _REPAIRABLE:
            if not (refresher and refresher.wait_for_repair(until)):
                raise
    return lookup()


def fresh_answerer(refresher: Refresher | None, answer: Answerer) -> ToolAnswerer:
    """Return an answerer of MCP calls that waits for saves and for repairs."""
    if not refresher:
        return answer

    def answer_afresh(name: str, given: dict[str, Any], identity: Identity) -> Answer:
        asked = time.monotonic()
        wait_for_saves(refresher, 0 if name == "lint" else _MOST_AGE_S)  # a lint follows a save
        has_every_save = refresher.current_at >= asked - _MOST_AGE_S
        reply = answer(name, given, identity, has_every_save)
        for _ in range(_REPAIR_WAITS):
            if reply.error_codes & _NO_INDEX:
                if not refresher.wait_for_repair(until=asked + _MOST_WAIT_S):
                    building = reply._replace(text=_how_far(refresher.progress))
                    return reply if refresher.has_failed else building
                reply = answer(name, given, identity)
        may_be_new = name == "read" and NotFoundError.code in reply.error_codes
        if may_be_new and refresher.wait_for(asked, until=asked + _NEW_PAGE_WAIT_S):
            return answer(name, given, identity)
        return reply

    return answer_afresh


def _how_far(progress: tuple[int, int] | None) -> str:
    """Tell of a build under way. It gives no count, since some files may be hidden."""
    so_far = f": {100 * progress[0] // progress[1]}% of the files are done" if progress else ""
    message = f"The index is being built{so_far}. Send the same call again."
    return quote({"error": IndexMissingError.code, "message": message})
