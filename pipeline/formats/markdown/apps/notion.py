"""Notion's export, where each file's name ends in the page's id."""

import re

from .....analyzers.patterns import lazy_regex
from .....schemas.record import Link
from .rewriting import AppPage, outside_code

NOTION_ID = lazy_regex(r" [0-9a-f]{32}(?=/|$)")
_PROPERTIES = lazy_regex(r"# .*+\n\n((?:\w[^:\n]{0,40}+: .*+(?:\n|\Z))++)(?:\n|\Z)")
# A page that is opened from a database has its own id in `p`.
_PAGE_URL = lazy_regex(
    r"notion\.(?:so|site|com)/(?:[^\s)]{0,500}?[?&]p=|[^\s)?#]{0,500}?)([0-9a-f]{32})(?![0-9a-z])"
)
# A callout starts with its icon, and holds Markdown though no blank line follows the tag.
_CALLOUT = outside_code(
    r"^ *+<aside>(?P<inner>\n *+(?:[\u2100-\u2bff\U0001f000-\U0001faff]|<img )"
    r"(?:(?!</?aside>).){0,20000}+)</aside>"
)


def rewrite(page: AppPage) -> None:
    """Take the tags from around each callout, so that its links and bold text are read."""
    page.replace(_CALLOUT, lambda callout: callout["inner"])


def properties(markdown: str) -> list[tuple[str, str]]:
    """List the `Key: value` lines under the title."""
    block = _PROPERTIES.match(markdown)
    return re.findall(r"(.+?): (.*)", block[1]) if block else []


def page_links(text: str) -> list[Link]:
    """List the links to pages on Notion's site, which may be in the export too."""
    return [
        Link(id, "", number, "reference")
        for number, line in enumerate(text.split("\n"), 1)
        for id in _PAGE_URL.findall(line)
    ]
