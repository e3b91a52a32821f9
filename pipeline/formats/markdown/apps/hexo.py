"""Hexo's tags that name a post by its file, and those whose arguments are text with no quotes."""

import re
from urllib.parse import quote

from .rewriting import AppPage, outside_code

AFTER_BRACE = r"%-? *+(?:post_|asset_|(?:block)?quote |link )"
_TAG = outside_code(
    r"""\{%-? *+post_(?P<kind>link|path) ++(?P<post>"[^"\n]++"|'[^'\n]++'|[^\s%]++)"""
    r"(?P<title>[^\n{}]{0,500}?)(?: (?:true|false))? *-?%\}"
)
# The caption of a post's own file, the source of a quote, and a link. Jekyll's `link` has no URL.
_WITH_TEXT = outside_code(
    r"""\{%-? *+(?:asset_(?:img|link) ++(?:"[^"\n]++"|[^\s%]++)(?: \d++){0,2}(?= )"""
    r"|(?:block)?quote(?= )|link(?= [^\n{}]{1,500}? https?://))"
    r"(?P<text>[^\n{}]{0,500}?)(?: (?:true|false))? ?-?%\}"
)
_BEFORE_TARGET = ("](", "]: ", 'href="', "href='")


def rewrite(page: AppPage) -> None:
    """Make a link of each tag that names a post, and leave the text of the others."""
    if "post_" in page.text:
        page.replace(_TAG, _as_link)
    if "{%" in page.text:
        page.replace(_WITH_TEXT, lambda tag: tag["text"].replace('"', "").strip(" '"))


def _as_link(tag: re.Match[str]) -> str:
    post, title = (tag[part].strip().strip("\"'") for part in ("post", "title"))
    if tag["kind"] == "path" and tag.string.endswith(_BEFORE_TARGET, 0, tag.start()):
        return quote(post) + ".md"
    return f"[[{post}|{title}]]" if title else f"[[{post}]]"
