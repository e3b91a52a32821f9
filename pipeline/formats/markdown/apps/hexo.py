"""Hexo's `post_link` and `post_path`, which name a post by its file."""

import re
from urllib.parse import quote

from .rewriting import AppPage, outside_code

_TAG = outside_code(
    r"""\{%-? *+post_(?P<kind>link|path) ++(?P<post>"[^"\n]++"|'[^'\n]++'|[^\s%]++)"""
    r"(?P<title>[^\n{}]{0,500}?)(?: (?:true|false))? *-?%\}"
)
_BEFORE_TARGET = ("](", "]: ", 'href="', "href='")


def rewrite(page: AppPage) -> None:
    """Make a link of each tag."""
    if "post_" in page.text:
        page.replace(_TAG, _as_link)


def _as_link(tag: re.Match[str]) -> str:
    post, title = (tag[part].strip().strip("\"'") for part in ("post", "title"))
    if tag["kind"] == "path" and tag.string.endswith(_BEFORE_TARGET, 0, tag.start()):
        return quote(post) + ".md"
    return f"[[{post}|{title}]]" if title else f"[[{post}]]"
