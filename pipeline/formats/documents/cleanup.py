"""The clean-up that the libraries lack, shared by the readers."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from ....analyzers.folding import HAN, fold_han
from ..table import Extracted

_CHINESE = f"[{HAN}\u3001-\u303f\uff01-\uff60]"
_SPACE_IN_CHINESE = re.compile(f" (?<={_CHINESE} )(?={_CHINESE})")
_BREAK_IN_CHINESE = re.compile(f"\n(?<={_CHINESE}\n) *+(?={_CHINESE})")
_CODE = re.compile(r"^ *+(`{3,}+)[^`\n]*+\n.*?(?:^ *+\1`*+$|\Z)", re.M | re.S)
_HEADING = re.compile(r"^(#{1,6} .*+\n?)", re.M)
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
# Radicals that stand for the characters they look like, and ligatures.
_LOOKALIKE = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_NOT_A_LETTER = re.compile(r"[\W_]+")
LINK = re.compile(
    r"(?<!\\)\[((?:[^\[\]\\]|\\.|\[[^\[\]]{0,100}+\]){0,1000}+)\]"
    r"""\((<[^<>\n]*+>|(?:[^()\s\\]|\\.|\([^()\s]*+\))*+)(?: "(?:[^"\\\n]|\\.)*+")?\)"""
)
_TITLE_WITHIN_CHARS = 1_000


def letters(text: str) -> str:
    """Return a text's letters and digits, in lower case."""
    return _NOT_A_LETTER.sub("", text).lower()


def plain_characters(text: str) -> str:
    """Drop control characters, and write radicals and ligatures as the characters they show."""

    def plain(found: re.Match[str]) -> str:
        normal = unicodedata.normalize("NFKC", found[0])
        return fold_han(normal) if normal == found[0] else normal

    return _LOOKALIKE.sub(plain, _UNPRINTABLE.sub("", text))


def prose_and_code(markdown: str) -> Iterator[tuple[str, str]]:
    """Yield each stretch of prose with the fenced code that follows it."""
    start = 0
    for code in _CODE.finditer(markdown):
        yield markdown[start : code.start()], code[0]
        start = code.end()
    yield markdown[start:], ""


def join_chinese(prose: str, spaces: bool) -> str:
    """Join wrapped Chinese lines. With `spaces`, a library has made a space of each line's end."""
    parts = _HEADING.split(prose)
    for at in range(0, len(parts), 2):
        joined = _BREAK_IN_CHINESE.sub("", parts[at])
        parts[at] = _SPACE_IN_CHINESE.sub("", joined) if spaces else joined
    return "".join(parts)


def only_web_links(prose: str) -> str:
    """Keep only the text of links within a site or a book, which would all count as broken."""
    return LINK.sub(lambda link: link[0] if link[1] and "://" in link[2] else link[1], prose)


def title_if_shown(title: str, text: str) -> dict[str, str]:
    """Return a title from a file's metadata, which is often junk, if the text starts with it."""
    key = letters(title)
    is_shown = len(key) > 3 and key in letters(text[:_TITLE_WITHIN_CHARS])
    return {"title": " ".join(title.split())} if is_shown else {}


def from_pages(pages: list[str], properties: dict[str, str]) -> Extracted:
    """Put pages or slides together, with a blank line after each."""
    pages = [page.strip("\n") for page in pages]
    starts = list(accumulate((page.count("\n") + 2 for page in pages[:-1]), initial=1))
    return Extracted("\n\n".join(pages) + "\n", starts, properties)
