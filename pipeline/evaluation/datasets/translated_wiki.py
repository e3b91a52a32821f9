"""The structure of a translated wiki: each page's outline, and which pages translate each other.

This reads Markdown apart from `formats`, on purpose. Tasks are labelled from it, and a label
must not share a fault with the reader that it measures, nor change from one release to the next.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyromark

from ....analyzers.language import detect_language
from ...files.languages import without_language
from .dataset import read_text

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_WIKILINKS
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\r?\n(.*?)^\1", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"""^title\s*[:=][ \t]*["']?(.*?)["']?\s*$""", re.MULTILINE)
# Shortcodes, a heading's own anchor and bare addresses.
_NOT_PROSE = re.compile(r"\{\{.*?\}\}|\{#.*?\}|https?://\S+")
_INDEX_PAGE = re.compile(r"(?:(?:^|/)(?:_?index|readme))?(?:\.(?:mdx?|markdown|html))?$")


@dataclass
class Page:
    """A page's visible text, by the part that it plays."""

    path: str
    text: str
    lang: str = "und"
    title: str = ""
    # The level and text of each heading below the title.
    headings: list[tuple[int, str]] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)
    # The text and target of each link.
    links: list[tuple[str, str]] = field(default_factory=list)

    @property
    def key(self) -> str:
        """What a page has in common with its translations, and with a link to it."""
        return page_key(self.path)


class TranslatedWiki:
    """The pages under a folder. Translations have one path but for a language mark."""

    def __init__(self, folder: Path) -> None:
        self.pages = [_read_page(path, text) for path, text in read_pages(folder).items()]
        self.english = self._one_for_each_key("en")
        self.chinese = self._one_for_each_key("zh-Hant") | self._one_for_each_key("zh-Hans")
        # The keys of the pages that exist in both languages.
        self.paired = sorted(self.english.keys() & self.chinese.keys())
        self._keys = {page.key for page in self.pages}

    def _one_for_each_key(self, lang: str) -> dict[str, Page]:
        return {page.key: page for page in reversed(self.pages) if page.lang == lang}

    def resolve(self, page: Page, target: str) -> str | None:
        """Return the key of the other page that a link leads to, unless it names a section."""
        if not target or "#" in target or "://" in target:
            return None
        target = unquote(target)
        if target.startswith("/"):  # a site's address has folders that the wiki lacks, as /docs/
            parts = target.strip("/").split("/")
            guesses = ["/".join(parts[skipped:]) for skipped in range(min(3, len(parts)))]
        else:  # from the file's folder, or from the page's address on a site
            bases = (posixpath.dirname(page.path), page.key)
            guesses = [posixpath.normpath(posixpath.join(base, target)) for base in bases]
        return next((k for k in map(page_key, guesses) if k in self._keys and k != page.key), None)


def read_pages(folder: Path) -> dict[str, str]:
    """Return the text of each Markdown file under a folder, by its path. Hidden ones are left."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): read_text(folder / path)
        for path in paths
        if path.suffix.lower() in (".md", ".mdx", ".markdown")
        and not any(part.startswith(".") for part in path.parts)
    }


def page_key(path: str) -> str:
    """Return a path without its language mark, its extension or an index page's name."""
    return _INDEX_PAGE.sub("", without_language(path).lower(), count=1)


def _read_page(path: str, text: str) -> Page:
    page = Page(path, text)
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        page.title = title[1] if (title := _TITLE.search(front[2])) else ""
    for level, block in _blocks(text, page.links):
        if not level:
            page.paragraphs.append(block)
        elif level == 1 and not page.headings and page.title in ("", block):
            page.title = block
        else:
            page.headings.append((level, block))
    page.lang = detect_language(" ".join([page.title, *page.paragraphs]))
    return page


def _blocks(markdown: str, links: list[tuple[str, str]]) -> Iterator[tuple[int, str]]:
    """Yield each heading with its level and each paragraph with 0, and fill in `links`."""
    pieces: list[str] = []
    link_start, target = 0, ""
    event: Any
    for event in pyromark.events(markdown, options=_OPTIONS):
        match event:
            case {"Text": text} | {"Code": text}:
                pieces.append(text)
            case "SoftBreak" | "HardBreak":
                pieces.append(" ")
            case {"Start": {"Link": {"dest_url": target}}}:
                link_start = len(pieces)
            case {"End": "Link"}:
                links.append((_tidy(pieces[link_start:]), target))
            case {"Start": "Paragraph" | {"Heading": _}}:
                pieces = []
            case {"End": "Paragraph"}:
                yield 0, _tidy(pieces)
            case {"End": {"Heading": level}}:
                yield int(level[1]), _tidy(pieces)


def _tidy(pieces: list[str]) -> str:
    return " ".join(_NOT_PROSE.sub(" ", "".join(pieces)).split())
