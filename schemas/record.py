"""The one shape that pages, agents and tools share.

They share their fields, because an engine's BM25 crushes a field that most documents lack.

- A page's summary is its description, tags, properties, headings, hosts of links and path. Its body
  is its prose, tables and code.
- An agent's summary is its description, and its skills' names and tags. Its body is their
  descriptions and examples, and its provider.
- A tool's summary is its description and server. Its body is its parameters' names, descriptions
  and choices.
"""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import field
from typing import Any, TypedDict

from .passages import Passages
from .quick_classes import NamedTuple, dataclass

KINDS = ("page", "agent", "tool")
LANGUAGES = ("en", "zh-Hans", "zh-Hant", "und")
SIGNAL_PREFIXES = ("tag", "category", "skill", "in", "out", "cap", "server", "param", "hint")


class Section(NamedTuple):
    """A page's heading or an agent's skill; `line` is where it starts in `body`, from 1."""

    name: str
    line: int
    level: int


class Link(NamedTuple):
    """A link from a page to something in its source. It is resolved when it is read."""

    # As written, with any `#heading`: `Backups#Restore`, `../ops/backup.md` or `/docs/backup/`.
    target: str
    # What the reader sees in its place.
    text: str
    line: int
    # `wikilink`, `embed` (`![[…]]`), `markdown`, `image`; `source`, an entry of `sources` in front
    # matter; or `reference`: an id or a tag, which need not lead to a page.
    kind: str


class PageDetail(NamedTuple):
    """What only a page has."""

    description: str
    tags: list[str]
    # The date of its last change, as the page spells it.
    written_date: str | None
    # Whether it is mostly a list of links.
    navigation: bool
    # What its format gave beside the text. See `formats.table.Extracted`.
    page_starts: list[int]
    file_properties: dict[str, str]
    # The translations that it teaches: the Chinese, the English, and where they were found.
    learned: list[list[str]]
    # The path of the page that it translates, if it was compared with one.
    original_page: str = ""
    # The app whose rules it was read by, if any, and the ids that this gave to its blocks.
    app: str = ""
    block_ids: Sequence[str] = ()


class Skill(TypedDict):
    """One skill of an agent, as replies show it."""

    id: str
    name: str
    description: str
    tags: list[str]


class AgentDetail(NamedTuple):
    """What only an agent has. Its skills are the first lines of its body, in this order."""

    description: str
    endpoint: str | None
    binding: str | None
    tenant: str | None
    skills: list[Skill]


class ToolDetail(NamedTuple):
    """What only a tool has."""

    description: str
    input_schema: dict[str, Any]


Detail = PageDetail | AgentDetail | ToolDetail


@dataclass
class Record:
    """A page, an agent or a tool, as it is indexed and stored."""

    id: str
    kind: str
    source: str
    path: str
    title: str
    aliases: list[str]
    summary: str
    # Searchable text. A page's has one line for each line of `text`, without the markup.
    body: str
    # What the author wrote: a page's Markdown, or the JSON of one card or tool.
    text: str
    lang: str
    detail: Detail
    sections: list[Section] = field(default_factory=list)
    # Structured signals, such as `tag:backup`.
    signals: list[str] = field(default_factory=list)
    digest: str = ""
    # The file as the disk spells it (`path` is in NFC), and the hash of its bytes when read.
    file: str = ""
    file_hash: str = ""
    links: list[Link] = field(default_factory=list)
    # ISO 8601, as a day or a time in UTC: the page's own date, or else its commit's or its file's.
    updated: str | None = None
    # The values of a page's front matter, by key in lower case.
    properties: dict[str, list[str]] = field(default_factory=dict)
    # The real path of a file that is reached through a symlink.
    target: str = ""
    passages: Passages = field(default_factory=Passages)
    # The lines of `body` that a reader is shown otherwise: with their URLs, with bars between
    # cells, or with a wikilink's label alone. Other lines are empty here.
    # Read them through `formats.passage_text`.
    display_lines: str = ""

    @property
    def tags(self) -> list[str]:
        """A page's tags as written, or those of an agent's skills."""
        if isinstance(self.detail, PageDetail):
            return self.detail.tags
        return list(dict.fromkeys(tag for skill in self.skills for tag in skill["tags"]))

    @property
    def skills(self) -> list[Skill]:
        """An agent's skills. Other kinds have none."""
        return self.detail.skills if isinstance(self.detail, AgentDetail) else []

    @property
    def page_starts(self) -> list[int]:
        """The line at which each page of a PDF, or each slide, starts. Other records have none."""
        return self.detail.page_starts if isinstance(self.detail, PageDetail) else []

    def page_at(self, line: int | None) -> int | None:
        """Return the PDF page or the slide that holds a line, from 1, or None if there is none."""
        return bisect_right(self.page_starts, line or 0) or None

    def section_at(self, line: int) -> Section | None:
        """Return the innermost section that holds a line, or None above the first heading."""
        return next((s for s in reversed(self.sections) if s.line <= line), None)

    def lines_of(self, section: Section) -> tuple[int, int]:
        """The first and last line of a section, subsections included."""
        later = (s for s in self.sections if s.line > section.line and s.level <= section.level)
        end = next(later, None)
        return section.line, end.line - 1 if end else self.body.count("\n") + 1


def record_id(source: str, path: str, name: str | None = None) -> str:
    """Return `source:path` for a page, or `source:path#name` for an agent or a tool."""
    page_id = f"{source}:{_escape(path)}"
    return page_id if name is None else f"{page_id}#{_escape(name)}"


def normalize_id(id: str) -> str:
    """Spell an id as the index does: its path in NFC, and a card's or a tool's name as given."""
    path, mark, name = id.partition("#")
    return unicodedata.normalize("NFC", path) + mark + name


def _escape(part: str) -> str:
    return part.replace("%", "%25").replace("#", "%23").replace("~", "%7E")


def content_hash(content: bytes) -> str:
    """Return 128 bits of the SHA-256 of some bytes, in hexadecimal."""
    import hashlib  # late, since it loads OpenSSL, and a lookup seldom hashes anything

    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*parts: str) -> str:
    """Return the `content_hash` of several texts together."""
    return content_hash("\0".join(parts).encode())


def file_key(source: str, file: str) -> str:
    """Return the `FILE` term of the records of one file."""
    return digest_of(source, ascii(file))


def copy_key(source: str, digest: str) -> str:
    """Return the `COLLAPSE` term that identical pages of one source share."""
    return f"{source}={digest}"
