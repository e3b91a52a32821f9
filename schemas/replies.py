"""What the lookups other than a search answer."""

from dataclasses import dataclass, field
from typing import Any

from .hits import Facets, Hit


@dataclass
class Listing:
    """Some of the records that pass the filters, and counts of them all."""

    hits: list[Hit]
    total: int
    facets: Facets
    warnings: list[str] = field(default_factory=list)


@dataclass
class Matched:
    """What one record has of a query: the words as it writes them, and its best passage's place."""

    words: list[str]
    section: str | None
    line: int | None


@dataclass
class Displayed:
    """A page as plain Markdown and HTML, and for each of its lines the line of the page's file."""

    markdown: str
    source_lines: list[int]
    # The line at which each page of a PDF, or each slide, starts.
    page_starts: list[int] = field(default_factory=list)


@dataclass
class PageRef:
    """A record, in brief."""

    id: str
    title: str
    lang: str


@dataclass
class BrokenLink:
    """A link that leads to no page. `id` and `title` are those of the page that has it."""

    id: str
    title: str
    target: str
    line: int


@dataclass
class Links:
    """Where one page leads, what leads to it, and the pages like it."""

    id: str
    title: str
    links: list[PageRef]
    backlinks: list[PageRef]
    related: list[PageRef]
    broken: list[BrokenLink]
    translations: list[PageRef]
    # Each link's target as written, and its page's id. None is a broken link, or one to no page.
    targets: dict[str, str | None]


@dataclass
class WikiLinks:
    """The broken links of every page, and the pages that no other links to."""

    broken: list[BrokenLink]
    orphans: list[PageRef]


@dataclass
class Shown:
    """One record's text, whole or in part, and the facts about it."""

    id: str
    kind: str
    source: str
    path: str
    title: str
    lang: str
    digest: str
    stale: bool
    text: str
    # The first and last line of the record that `text` holds, and how many the record has.
    lines: tuple[int, int]
    total_lines: int
    truncated: bool
    sections: list[str]
    signals: list[str]
    updated: str | None
    endpoint: str | None
    skills: list[dict[str, Any]] | None
    input_schema: dict[str, Any] | None
    # If several sections have the heading that was asked for: a name for each, to ask for it by.
    section_choices: list[str] = field(default_factory=list)
    # The values of a page's front matter, by key in lower case.
    properties: dict[str, list[str]] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    # As a hit's `updated`. Here `updated` is the date as the page writes it, if it does.
    date: str | None = None
    # As a hit's.
    binding: str | None = None
    tenant: str | None = None
    # The PDF page or the slide that `text` starts on, from 1, and how many there are.
    page: int | None = None
    total_pages: int | None = None
    # The depth of each of `sections`: 1 for `#`, 2 for `##`, and so on.
    section_levels: list[int] = field(default_factory=list)


@dataclass
class Analysis:
    """The terms of a text, its Han grams, and the signals that the cap keeps and drops."""

    terms: list[str]
    grams: list[str]
    signals: list[str]
    dropped_signals: list[str]


@dataclass
class Context:
    """Candidates as text for a model, and the ids of those included, shortened and omitted."""

    status: str
    text: str
    tokens: int
    tokenizer: str
    included: list[str]
    shortened: list[str]
    omitted: list[str]
    weak: bool = False
    stale: list[str] = field(default_factory=list)
    # The digest of each included record, to pass to `authorize`.
    digests: dict[str, str] = field(default_factory=dict)
    substitutions: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The ranker that was used: `blend` when `hybrid` had to do without vectors.
    ranker: str = "blend"
    missing_words: list[str] = field(default_factory=list)


@dataclass
class Authorization:
    """Whether a caller may invoke a record now, and why."""

    allowed: bool
    reason: str


@dataclass
class LearnedTerm:
    """A Chinese term and its English one, with the number of pages that teach the pair."""

    chinese: str
    english: str
    pages: int


@dataclass
class LearnedGlossary:
    """The vocabulary that syncs have learned from the pages."""

    terms: list[LearnedTerm]
