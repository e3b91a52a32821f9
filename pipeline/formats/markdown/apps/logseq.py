"""Logseq. Its marks are unlike any other's, but a `#tag` is a link only in one of its graphs."""

import re

from .....analyzers.patterns import lazy_regex
from .....schemas.record import Link
from .rewriting import NOTHING, AppPage, outside_code

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_LABEL = r"\[(?P<label>[^\[\]\n]{1,500}+)\]"
_MARKS = outside_code(
    rf"{_LABEL}\((?:\[\[(?P<page>[^\[\]\n]{{1,500}}+)\]\]|\(\((?P<labelled>{_UUID})\)\))\)"
    r"|\{\{embed ++(?P<embedded>\[\[[^\[\]\n]{1,500}+\]\]) *+\}\}"
    rf"|(?:\{{\{{embed ++)?\(\((?P<block>{_UUID})\)\)(?: *+\}}\}})?"
    rf"|\bid:: (?P<id>{_UUID})"
    r"|:LOGBOOK:(?:\s++(?:CLOCK:|[*-] State )(?:(?!:LOGBOOK:)[^\n])*+)*+\s++:END:"
    r"|(?i:#\+BEGIN_(?P<unseen>QUERY|COMMENT)\b(?:(?!#\+BEGIN_).)*?#\+END_(?P=unseen))"
    r"|(?i:#\+(?:BEGIN|END)_(?:(?P<source>SRC|EXAMPLE)|[A-Z]++))[^\n]*+"
    r"|\{:(?:height|width) \d[^{}\n]*+\}"
)
_IN_A_GRAPH = outside_code(
    r"\{\{(?:cloze|video|youtube|vimeo|bilibili|tweet|twitter) (?P<shown>[^{}\n]*+)\}\}"
    r"|\{\{(?:query|renderer|function|cards|namespace|youtube-timestamp)\b[^{}\n]*+\}\}"
    r"|\^\^(?P<highlight>[^\^\n]{1,500}+)\^\^"
    r"|\bcard-(?:last-\w++|repeats|ease-factor|next-schedule):: \S++"
    r"|\b(?:heading|background-color|query-[a-z-]++|ls-type|hl-[a-z]++):: [^\n]*+"
    r"|\b(?:created|updated|last-modified)-at:: \d{13}\b"
)
# The date of a task, which Org mode puts in angle brackets.
_PLANNED = lazy_regex(r"^([ \t]*+(?:SCHEDULED|DEADLINE): )<([^<>\n]++)>", re.M)


def rewrite(page: AppPage, is_in_a_graph: bool) -> None:
    """Make links of references and embeds, and remove what Logseq does not show."""

    def in_place_of(mark: re.Match[str]) -> str:
        if mark["page"]:
            return f"[[{mark['page']}|{mark['label']}]]"
        if mark["embedded"]:
            return f"!{mark['embedded']}"
        if block := mark["block"] or mark["labelled"]:
            return page.refer_to(block, mark["label"] or "")
        if mark["id"]:
            page.block_ids.append(mark["id"])
            return mark[0]  # `strip_markers` removes it
        return "```" if mark["source"] else NOTHING

    page.replace(_MARKS, in_place_of)
    if is_in_a_graph:
        page.replace(_IN_A_GRAPH, lambda mark: mark["shown"] or mark["highlight"] or NOTHING)
        page.text = _PLANNED.sub(r"\1\2", page.text)


def tag_links(tags: list[str], text: str) -> list[Link]:
    """Link to the page of each tag, from the line that first has it."""
    return [Link(tag, "", line_of_tag(tag, text), "reference") for tag in tags]


def line_of_tag(tag: str, text: str) -> int:
    """Return the first line with `#tag`, or else 1."""
    return text.count("\n", 0, max(text.find(f"#{tag}"), 0)) + 1
