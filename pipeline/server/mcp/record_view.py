"""One record as a quoted line, within a number of tokens."""

import json
from typing import Any, NamedTuple

from ....schemas.replies import Links, Shown
from ...context.budget import largest_fitting
from ...context.quoting import quote
from ...context.summaries import NAME_CHARS, clip
from ...context.tokens import MAX_CHARS_PER_TOKEN, Tokenizer

_OTHER_SECTIONS = 3
# Links that were not asked for are given if there are no more than this, in both directions.
_FEW_LINKS = 6
# The shares of the budget that links may take when asked for and when not, and an outline.
_ASKED_LINKS_SHARE, _LINKS_SHARE, _OUTLINE_SHARE = 0.5, 0.1, 0.2
# A text is cut between lines, unless that gives up more than this share of what fits.
_MOST_GIVEN_UP = 0.2


class View(NamedTuple):
    """What is to be shown of a record."""

    shown: Shown
    links: Links | None
    # Whether the links were asked for.
    wants_links: bool
    # How many characters of the text to leave out.
    offset: int
    # Whether a text that does not fit loses its start, and not its end.
    keeps_end: bool
    with_id: bool


def view_record(view: View, tokenizer: Tokenizer, budget: int) -> str | None:
    """Return the record's line in the reply of the `read` tool, or None if no text fits."""
    shown, offset = view.shown, view.offset
    head: dict[str, Any] = {shown.kind: clip(shown.title, NAME_CHARS), "digest": shown.digest}
    head |= {"id": shown.id} if view.with_id else {}
    head |= {"stale": True} if shown.stale else {}
    head |= {"total_pages": shown.total_pages} if shown.total_pages else {}
    if choices := shown.section_choices:
        # The first is shown. The model can ask for another by one of these names, or by number.
        head |= {"repeats": len(choices), "other_sections": choices[1 : 1 + _OTHER_SECTIONS]}
    head |= _link_ids(view.links, view.wants_links, budget, tokenizer) if view.links else {}
    left = len(shown.text) - offset
    most = min(left, budget * MAX_CHARS_PER_TOKEN)

    if shown.kind != "page" and most == len(shown.text) and shown.lines == (1, shown.total_lines):
        # As JSON itself: in a string, every quote of a schema would cost an escape.
        whole = quote(head | {"definition": json.loads(shown.text, parse_constant=str)})
        if tokenizer.count(whole) <= budget:
            return whole

    def part(size: int, marks: dict[str, Any]) -> str:
        start = len(shown.text) - size if view.keeps_end else offset
        text, first = shown.text[start : start + size], shown.text.count("\n", 0, start)
        first += shown.lines[0]
        last = first + text.count("\n")
        fields = {"lines": f"{first}:{last}", "total_lines": shown.total_lines, "text": text}
        if size < left:
            fields |= {"cut": True} | ({} if view.keeps_end else {"next_offset": offset + size})
        return quote(head | fields | marks)

    if most == left and tokenizer.count(whole := part(left, {})) <= budget:
        return whole
    # Whoever reads on from an offset has had the outline.
    outline = {} if offset else _outline(shown, int(budget * _OUTLINE_SHARE), tokenizer)
    most = max(min(most, left - 1), 0)
    size = largest_fitting(0, most, lambda size: tokenizer.count(part(size, outline)), budget)
    whole_lines = _to_whole_lines(shown.text, offset, size, view.keeps_end)
    if size - whole_lines <= size * _MOST_GIVEN_UP:
        size = whole_lines if tokenizer.count(part(whole_lines, outline)) <= budget else size
    return part(size, outline) if size else None


def _to_whole_lines(text: str, offset: int, size: int, keeps_end: bool) -> int:
    """Return how many of `size` characters are left if no line is cut in two."""
    if keeps_end:
        return len(text[len(text) - size - 1 :].partition("\n")[2])
    return len(text[offset : offset + size + 1].rpartition("\n")[0])


def _outline(shown: Shown, room: int, tokenizer: Tokenizer) -> dict[str, Any]:
    """List the headings that fit, in their order. The deepest are the first to be left out."""
    by_level = sorted(range(len(shown.sections)), key=shown.section_levels.__getitem__)

    def first(count: int) -> dict[str, Any]:
        names, more = [shown.sections[n] for n in sorted(by_level[:count])], len(by_level) - count
        return {"sections": names} | ({"more_sections": more} if more else {})

    most = min(len(by_level), room)
    count = largest_fitting(0, most, lambda n: tokenizer.count(quote(first(n))), room, 5)
    return first(count) if count else {}


def _link_ids(links: Links, is_asked: bool, budget: int, tokenizer: Tokenizer) -> dict[str, Any]:
    """List the ids that a page leads to and that lead to it, and count those left out."""
    lists = {"links": links.links, "backlinks": links.backlinks}
    longest = max(map(len, lists.values()))
    room = int(budget * (_ASKED_LINKS_SHARE if is_asked else _LINKS_SHARE))

    def first(count: int) -> dict[str, Any]:
        ids = {name: [ref.id for ref in refs[:count]] for name, refs in lists.items()}
        more = sum(len(refs[count:]) for refs in lists.values())
        return {name: some for name, some in ids.items() if some} | (
            {"more_links": more} if more else {}
        )

    def tokens(count: int) -> int:
        return tokenizer.count(quote(first(count)))

    if is_asked:
        return first(largest_fitting(0, min(longest, room), tokens, room, 15))
    is_few = sum(map(len, lists.values())) <= _FEW_LINKS and tokens(longest) <= room
    return first(longest if is_few else 0)
