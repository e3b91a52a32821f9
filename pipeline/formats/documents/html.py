"""Saved web pages, without their menus."""

import re

import chardet
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

from ...files.decoding import decode
from ..table import Extracted, Warn
from .cleanup import LINK, join_chinese, letters, only_web_links, plain_characters, prose_and_code

_OPTIONS = ConversionOptions(
    skip_images=True,
    compact_tables=True,
    highlight_style="none",
    # Some sites put the whole page in a form.
    preprocessing=PreprocessingOptions(remove_forms=False),
    exclude_selectors=[
        *("nav", "aside", "footer", "[hidden]"),
        *(f'[role="{role}"]' for role in ("navigation", "complementary", "contentinfo", "search")),
    ],
)
_METADATA = re.compile(r"\A---\n(?:.+\n)*?---\n")
_BEFORE_A_BLOCK = re.compile(r"(?<=\n)(?=\n| *+(?:[-*+]|\d++\.) )")
_PERMALINK = re.compile(r" ?\[\\?[¶#§]\]\([^()\n]*+\)")
_TOP_HEADING = re.compile(r"^# (.+)", re.M)
# A block with less of its letters outside links is a menu. A page with less outside its menus is a
# list of bookmarks, and keeps them.
_LEAST_SHARE = 0.25


def extract(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    """Return the page's text and its title."""
    guess = chardet.detect(content, compat_names=False)
    declared = guess["encoding"] if guess["mime_type"] in ("text/html", "text/xml") else None
    page = convert(decode(content, encoding or declared, warn), _OPTIONS)
    if any(str(warning.kind) == "depth_limit_exceeded" for warning in page.warnings):
        warn("what is nested over 1,024 elements deep was left out; save it again from a browser")
    markdown = plain_characters(_PERMALINK.sub("", _METADATA.sub("", page.content or "")))
    whole = list(prose_and_code(markdown))
    kept = [(_without_menus(prose), code) for prose, code in whole]
    if _size(kept) < _LEAST_SHARE * _size(whole):
        kept = whole
    text = "".join(
        re.sub(r"\n{3,}", "\n\n", join_chinese(only_web_links(prose), spaces=False)) + code
        for prose, code in kept
    )
    title = " ".join((page.metadata.document.title or "").split())
    # The heading, where the title only adds the name of the site.
    if (top := _TOP_HEADING.search(text)) and letters(title).startswith(letters(top[1]) or " "):
        title = re.sub(r"\\(?=\W)|[`*]", "", LINK.sub(r"\1", top[1])).strip()
    return Extracted(text.strip("\n") + "\n", [], {"title": title} if title else {})


def _without_menus(prose: str) -> str:
    return "".join(block for block in _BEFORE_A_BLOCK.split(prose) if not _is_menu(block))


def _is_menu(block: str) -> bool:
    if "](" not in block or block.lstrip().startswith(("#", "|")):
        return False
    outside, whole = LINK.sub("", block), LINK.sub(r"\1", block)
    return len(letters(outside)) < _LEAST_SHARE * len(letters(whole))


def _size(pieces: list[tuple[str, str]]) -> int:
    return sum(len(letters(LINK.sub(r"\1", prose) + code)) for prose, code in pieces)
