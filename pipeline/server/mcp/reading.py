"""The reply of the `read` tool: one record, or several that share the budget."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ....schemas.errors import NotFoundError, UsageError
from ...context.quoting import enclose, quote
from ..identity import BoundCatalog
from .arguments import Read
from .names import with_suggestions
from .record_view import View, view_record
from .replies import STALE, Answer, Replies

# It takes a number of tokens, and gives a quoted line of at most so many, or None if none fits.
_Writer = Callable[[int], str | None]


def read(replies: Replies, catalog: BoundCatalog, arguments: Read, budget: int) -> Answer:
    """Read each record. Among several, one that cannot be read gets an error in its place."""
    names = arguments.names()
    writers: dict[str, _Writer] = {}
    errors, is_stale, parts = [], False, set()
    for name in list(names):
        try:
            view = _view(catalog, name, arguments, is_alone=len(names) == 1)
        except (NotFoundError, UsageError) as error:
            errors.append(error)
            writers[name] = partial(_error_line, replies, name, error)
        else:
            if (part := (view.shown.id, view.shown.lines)) in parts:  # under another name
                names.remove(name)
                continue
            parts.add(part)
            is_stale |= view.shown.stale
            writers[name] = partial(view_record, view, replies.tokenizer)
    if len(errors) == len(names) == 1:
        raise errors[0]
    notes = STALE if is_stale or replies.staleness.is_behind(catalog) else {}
    count, codes = replies.tokenizer.count, frozenset(error.code for error in errors)
    room = budget - count(enclose("record", [], notes))
    while room > 0 and (lines := _sharing(writers, room, count)):
        left_out: dict[str, Any] = {"omitted": [name for name in names if name not in lines]}
        ordered = [lines[name] for name in names if name in lines]
        text = enclose("record", ordered, notes | left_out if left_out["omitted"] else notes)
        if (excess := count(text) - budget) <= 0:
            return Answer(text, error_codes=codes)
        room -= excess
    return Answer(quote({"status": "over_budget", **notes}), error_codes=codes)


def _view(catalog: BoundCatalog, name: str, arguments: Read, is_alone: bool) -> View:
    lines = None if arguments.lines is None else str(arguments.lines).strip()
    try:
        shown = catalog.show(name, section=arguments.section, lines=lines, page=arguments.page)
    except NotFoundError as error:
        raise with_suggestions(catalog, name, error) from None
    if arguments.offset and arguments.offset >= len(shown.text):
        raise UsageError(f"The text has {len(shown.text)} characters. Give a smaller offset.")
    is_whole = shown.lines == (1, shown.total_lines) and not arguments.offset
    has_links = is_alone and is_whole if arguments.links is None else arguments.links
    return View(
        shown,
        links=catalog.links(shown.id) if has_links and shown.kind == "page" else None,
        wants_links=bool(arguments.links),
        offset=arguments.offset,
        keeps_end=bool(lines and lines.startswith("-")) and not arguments.offset,
        with_id=shown.id != name or not is_alone,
    )


def _error_line(
    replies: Replies, name: str, error: NotFoundError | UsageError, room: int
) -> str | None:
    line = replies.fitted({"asked": name, "error": error.code}, "message", str(error), room)
    return line if replies.tokenizer.count(line) <= room else None


def _sharing(writers: dict[str, _Writer], room: int, count: Callable[[str], int]) -> dict[str, str]:
    """Write the lines that fit. Each gets an equal share, and what the shorter ones leave."""
    alone = {name: line for name, write in writers.items() if (line := write(room))}
    needs, lines = {name: count(line) for name, line in alone.items()}, {}
    for done, name in enumerate(sorted(needs, key=needs.__getitem__)):
        share = room // (len(needs) - done)
        if line := alone[name] if needs[name] <= share else writers[name](share):
            lines[name] = line
            room -= count(line)
    return lines
