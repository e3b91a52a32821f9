"""Showing the owner how held tools have changed, and approving them."""

import json
from collections.abc import Sequence
from difflib import unified_diff

from ...schemas import fields
from ...schemas.calls import Review, ToolChange
from ...schemas.errors import DeniedError, NotFoundError, UsageError
from ...schemas.query import OneOf
from ...schemas.record import Record
from ...schemas.settings import Settings
from ..access.approvals import Approvals, listing_of, load_approvals, save_approvals
from ..index.engine import all_records
from ..index.engines import open_reader, open_store
from ..sync.permissions import held_tools
from ..sync.recording import locked

_WAIT_S = 60


def review(settings: Settings, ids: Sequence[str], digest: str | None) -> Review:
    """Approve the held tools that `ids` name, by their own id or their server's."""
    if digest is not None and len(ids) != 1:
        raise UsageError("A digest is that of one tool. Give exactly one id with it.")
    if not ids:
        approvals = load_approvals(settings)
        return Review([], _changes(_held(settings, approvals), approvals))
    with locked(settings, open_store(settings), _WAIT_S):
        approvals = load_approvals(settings)
        held = _held(settings, approvals)
        known = {name for tool in held for name in (tool.id, listing_of(tool.id))}
        if unknown := [id for id in ids if id not in known]:
            raise NotFoundError(f"`{unknown[0]}` is not held. `mulu approve` lists what is.")
        chosen = [tool for tool in held if tool.id in ids or listing_of(tool.id) in ids]
        if digest is not None and [tool.digest for tool in chosen] != [digest]:
            raise DeniedError("The tool's digest is not that one. See `mulu approve` again.")
        # After a loss, the other listings must not pass for first ones at the next sync.
        seen = {listing_of(tool.id) for tool in held} if approvals.lost else ()
        save_approvals(settings, approvals.adding(chosen, seen))
    rest = [tool for tool in held if tool.id not in ids and listing_of(tool.id) not in ids]
    return Review(_changes(chosen, approvals), _changes(rest, approvals))


def _held(settings: Settings, approvals: Approvals) -> list[Record]:
    reader = open_reader(settings)
    node = OneOf(fields.ID, tuple(held_tools(settings, reader, approvals)))
    return sorted(all_records(reader, node), key=lambda tool: tool.id)


def _changes(tools: list[Record], approvals: Approvals) -> list[ToolChange]:
    changes = []
    for tool in tools:
        digest, definition = approvals.of(tool.id)
        lines = unified_diff(_lines(definition), _lines(tool.text), "approved", "now", lineterm="")
        change = "changed" if digest else "new"
        changes.append(ToolChange(tool.id, change, tool.digest, digest or None, "\n".join(lines)))
    return changes


def _lines(definition: str) -> list[str]:
    if not definition:
        return []
    return json.dumps(json.loads(definition), ensure_ascii=False, indent=2).split("\n")
