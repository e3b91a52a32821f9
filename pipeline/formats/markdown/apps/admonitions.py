"""Obsidian's Admonition plug-in, whose fences such as `ad-note` hold Markdown and not code."""

import re

from .....analyzers.patterns import lazy_regex
from .rewriting import AppPage, outside_code

_BLOCK = outside_code(
    r"\n(?P<margin>[ \t>]{0,40}+)(?P<marks>`{3,20}+|~{3,20}+)ad-[\w-]++[^\n]*+"
    r"(?P<settings>(?:\n[ \t>]*+(?:title|collapse|icon|color):[^\n]*+)*+)"
    r"(?P<inner>.*?)(?:\n[ \t>]{0,40}+(?P=marks)|\Z)"
)
_SETTING = lazy_regex(r"title: *+(.*)|\w++:.*")
_MAX_DEPTH = 4


def rewrite(page: AppPage) -> None:
    """Leave each admonition's title and content."""
    for _ in range(_MAX_DEPTH):
        before = page.text
        page.replace(_BLOCK, _opened)
        if page.text == before:
            break


def _opened(block: re.Match[str]) -> str:
    return "\n" + block["margin"] + _SETTING.sub(r"\1", block["settings"]) + block["inner"]
