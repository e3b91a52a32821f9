"""The table of file formats. A new format is one module with an `extract`, and one row here."""

from collections.abc import Callable
from typing import NamedTuple

from ...schemas.limits import MAX_PAGE_BYTES
from ..files.decoding import decode

Warn = Callable[[str], None]


class Extracted(NamedTuple):
    """What a file holds. A record keeps all of it, so that it can be parsed again with no file."""

    markdown: str
    # The line of `markdown` at which each printed page or slide starts, from 1.
    page_starts: list[int]
    # What the file says of itself, by the keys of front matter, such as `title` and `date`.
    properties: dict[str, str]


class Format(NamedTuple):
    """One kind of file in a wiki."""

    name: str
    # In lower case, with the dot.
    endings: tuple[str, ...]
    max_bytes: int
    # Raise this when the same bytes would give other text. A sync then reads those files again.
    version: int
    # Takes the bytes, the source's `encoding` and a `Warn`, and may raise InputError. Lookups load
    # this table, so it must import its libraries only when it is called.
    extract: Callable[[bytes, str | None, Warn], Extracted]


def _extract_markdown(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    return Extracted(decode(content, encoding, warn), [], {})


MARKDOWN = Format("markdown", (".md", ".mdx", ".markdown"), MAX_PAGE_BYTES, 1, _extract_markdown)
FORMATS = (MARKDOWN,)


def page_endings() -> tuple[str, ...]:
    """Return the endings of all the files that a wiki's folder gives pages for."""
    return tuple(ending for each in FORMATS for ending in each.endings)


def format_of(path: str) -> Format:
    """Return a file's format. A source of one file may have any ending, and is then Markdown."""
    lower = path.lower()
    for each in FORMATS:
        if lower.endswith(each.endings):
            return each
    return MARKDOWN
