"""What a search answers."""

from dataclasses import field

from .quick_classes import dataclass

# For each of `tag`, `source`, `kind` and `lang`: the records with each value, commonest first.
Facets = dict[str, dict[str, int]]


class RequestWarning(str):
    """A warning about what was asked. Others may name the owner's files, and are for the owner."""


@dataclass
class Share:
    """One line of an explanation. A hit's shares add up to its score."""

    term: str
    field: str
    share: float
    idf: float | None = None
    # For an alternative: the query word that it stands for, and the lexicon that it came from.
    stands_for: str | None = None
    origin: str = "query"


@dataclass
class Hit:
    """One record that a search found, with where it matched."""

    id: str
    kind: str
    source: str
    path: str
    title: str
    lang: str
    score: float
    snippet: str
    # Start and end offsets of each match in `snippet`.
    highlights: list[tuple[int, int]]
    section: str | None
    line: int | None
    digest: str
    stale: bool
    coverage: float
    copies: list[str] = field(default_factory=list)
    translations: list[str] = field(default_factory=list)
    skill: str | None = None
    endpoint: str | None = None
    explain: list[Share] | None = None
    # ISO 8601, as a day or a time in UTC: the page's own date, or else its file's.
    updated: str | None = None
    tags: list[str] = field(default_factory=list)
    # Whether some word of the query matched only in the other language.
    translated: bool = False
    # For an agent with a 1.0 card: the protocol to speak at `endpoint`, and the tenant to name.
    binding: str | None = None
    tenant: str | None = None
    # The PDF page or the slide that `line` is on, from 1.
    page: int | None = None
    # For a page: the first and last line of the passage that the snippet is from.
    lines: tuple[int, int] | None = None
    # For an agent or a tool: whether `call` would send it this caller's call.
    may_call: bool | None = None
    # The absolute path of its file, if that is on this machine. A server's clients get none.
    file: str | None = None


@dataclass
class SearchReply:
    """The hits of a search, best first. `status` is `ok` or `no_match`."""

    status: str
    weak: bool
    hits: list[Hit]
    ranker: str
    # What the query said, and what was searched for when that found nothing.
    substitutions: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # If asked for. They count records, so a page and its translation are two.
    total: int | None = None
    facets: Facets | None = None
    # The query's words that none of the caller's records has, in any form.
    missing_words: list[str] = field(default_factory=list)
