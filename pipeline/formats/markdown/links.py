"""Links in text that the Markdown parser does not read: front matter and blocks of HTML."""

import re

from ....analyzers.patterns import lazy_regex
from ....schemas.record import Link
from .syntax import WIKILINK

_MARKDOWN_LINK = lazy_regex(r"(!?)\[([^\[\]\n]{0,500}+)\]\(([^()\s]{1,1000}+)[^()\n]{0,200}+\)")
_ELSEWHERE = lazy_regex(r"[A-Za-z][A-Za-z0-9+.-]*+:|//|www\.|[#?{]|$")
_MAX_TEXT_CHARS = 300
_MAX_FRONT_MATTER_LINES = 1_000
_SOURCES_KEY = lazy_regex(r"""["']?sources["']? *[:=]""", re.IGNORECASE)
# `raw/a.md, raw/b.md`, written with no brackets.
_PATHS = lazy_regex(r"(?:[^,]+\.\w{2,4},)++[^,]+")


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


def with_sources(links: list[Link], entries: list[str], text: str) -> list[Link]:
    """Add to the links of a page's front matter one of the kind `source` for each of `sources`."""
    lines = text.split("\n", _MAX_FRONT_MATTER_LINES)[:_MAX_FRONT_MATTER_LINES]
    at = next((n for n, line in enumerate(lines) if _SOURCES_KEY.match(line)), 0)
    if len(entries) == 1 and "[" not in entries[0] and _PATHS.fullmatch(entries[0]):
        entries = entries[0].split(",")
    sources = []
    for entry in map(str.strip, entries):
        at = next((n for n in range(at, len(lines)) if entry in lines[n]), at)
        if written := links_in(entry, at + 1):
            links = [link for link in links if link not in written]
            sources += written
        elif is_internal(entry) and "://" not in entry:
            sources.append(make_link(entry, "", at + 1, "source"))
    return links + [link._replace(kind="source") for link in sources]


def without_wikilinks(text: str) -> str:
    """The text with each wikilink as the reader sees it."""
    return WIKILINK.sub(lambda link: link[3] or link[2], text) if "[[" in text else text
