"""Links in text that the Markdown parser does not read: front matter and blocks of HTML."""

import re

from ....schemas.record import Link
from .syntax import WIKILINK

_MARKDOWN_LINK = re.compile(r"(!?)\[([^\[\]\n]{0,500}+)\]\(([^()\s]{1,1000}+)[^()\n]{0,200}+\)")
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:|//|www\.|[#?{]|$")
_MAX_TEXT_CHARS = 300


def is_internal(target: str) -> bool:
    """Whether a Markdown or HTML link names a file: it is no URL, template or bare `#heading`."""
    return not _ELSEWHERE.match(target)


def make_link(target: str, text: str, line: int, kind: str) -> Link:
    """A link with its text on one line. A table writes `[[target\\|label]]`."""
    return Link(target.rstrip("\\").strip(), " ".join(text.split())[:_MAX_TEXT_CHARS], line, kind)


def links_in(text: str, first_line: int) -> list[Link]:
    """The wikilinks and internal Markdown links of a text that starts on `first_line`."""
    if "[[" not in text and "](" not in text:
        return []
    links = []
    for number, line in enumerate(text.split("\n"), first_line):
        for mark, target, label in WIKILINK.findall(line):
            links.append(
                make_link(target, label or target, number, "embed" if mark else "wikilink")
            )
        for mark, label, target in _MARKDOWN_LINK.findall(line):
            if is_internal(target):
                links.append(make_link(target, label, number, "image" if mark else "markdown"))
    return links


def without_wikilinks(text: str) -> str:
    """The text with each wikilink as the reader sees it."""
    return WIKILINK.sub(lambda link: link[3] or link[2], text) if "[[" in text else text
