"""One record as quoted data, within a budget that counts its wrapper too."""

import json
from typing import Any

from ....schemas.errors import UsageError
from ....schemas.replies import Links, Shown
from ...context.budget import largest_fitting
from ...context.quoting import enclose, quote
from ...context.tokens import MAX_CHARS_PER_TOKEN, Tokenizer

_TITLE_CHARS = 80
_OTHER_SECTIONS = 3
# Links take at most one part in this many of the budget.
_LINKS_SHARE = 5


def view_record(
    shown: Shown,
    links: Links | None,
    offset: int,
    notes: dict[str, Any],
    budget: int,
    tokenizer: Tokenizer,
    with_id: bool,
) -> str | None:
    """Return the reply of the `read` tool, from `offset` on, or None if no text fits.

    `with_id` is for a record that was asked for by another name.
    """
    if offset and offset >= len(shown.text):
        raise UsageError(f"The text has {len(shown.text)} characters. Give a smaller offset.")
    head = {shown.kind: shown.title[:_TITLE_CHARS], "digest": shown.digest}
    head |= {"id": shown.id} if with_id else {}
    marks: dict[str, Any] = {"stale": True} if shown.stale else {}
    marks |= {"total_pages": shown.total_pages} if shown.total_pages else {}
    if choices := shown.section_choices:
        # The first is shown. The model can ask for another by one of these names, or by number.
        marks |= {"repeats": len(choices), "other_sections": choices[1 : 1 + _OTHER_SECTIONS]}
    marks |= _link_ids(links, budget // _LINKS_SHARE, tokenizer) if links else {}
    rest = shown.text[offset : offset + budget * MAX_CHARS_PER_TOKEN]
    first = shown.lines[0] + shown.text.count("\n", 0, offset)

    def render(fields: dict[str, Any]) -> str:
        return enclose("record", [quote(head | marks | fields)], notes)

    if shown.kind != "page" and rest == shown.text and shown.lines == (1, shown.total_lines):
        # As JSON itself: in a string, every quote of a schema would cost an escape.
        whole = render({"definition": json.loads(rest, parse_constant=str)})
        if tokenizer.count(whole) <= budget:
            return whole

    # A way on from a text that is cut, unless it would take the text's own room.
    room = budget // 5
    is_short = len(shown.sections) <= room and tokenizer.count(quote(shown.sections)) <= room
    outline = shown.sections if is_short else []

    def part(size: int) -> str:
        text = rest[:size]
        last = first + text.count("\n")
        fields = {"lines": f"{first}:{last}", "total_lines": shown.total_lines, "text": text}
        if offset + size < len(shown.text):
            fields |= {"cut": True, "next_offset": offset + size}
            fields |= {"sections": outline} if outline else {}
        return render(fields)

    size = largest_fitting(0, len(rest), lambda size: tokenizer.count(part(size)), budget)
    # A text that is whole needs no marks of a cut, so it may fit where a part of it does not.
    if size < len(rest) <= size + budget and tokenizer.count(part(len(rest))) <= budget:
        size = len(rest)
    return part(size) if size or (not rest and tokenizer.count(part(0)) <= budget) else None


def _link_ids(links: Links, room: int, tokenizer: Tokenizer) -> dict[str, Any]:
    """List the ids that a page leads to and that lead to it, as many of each as fit."""
    lists = {"links": links.links, "backlinks": links.backlinks}
    longest = max(map(len, lists.values()))

    def first(count: int) -> dict[str, Any]:
        ids = {name: [ref.id for ref in refs[:count]] for name, refs in lists.items() if refs}
        more = sum(len(refs[count:]) for refs in lists.values())
        return ids | ({"more_links": more} if more else {})

    count = largest_fitting(0, min(longest, room), lambda n: tokenizer.count(quote(first(n))), room)
    return first(count) if count else {}
