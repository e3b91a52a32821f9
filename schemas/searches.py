"""What `searches` answers."""

from dataclasses import dataclass


@dataclass
class LoggedSearch:
    """One search in the log. Its texts are the caller's own, and untrusted."""

    at: str
    caller: str | None
    purpose: str | None
    query: str
    # Its other wordings.
    also: list[str]
    # Whether a filter narrowed it.
    filtered: bool
    # `ok`, `weak`, `no_match`, `over_budget` or `denied`.
    outcome: str
    # Of a context's text, or an estimate for the titles and snippets of a search.
    tokens: int
    # The ids of the first hits, and of those among them that the caller then read.
    hits: list[str]
    read: list[str]
    # The query's language: `zh`, `en` or `und`.
    lang: str


@dataclass
class Gap:
    """A query whose latest search found nothing, was weak or was denied."""

    query: str
    lang: str
    outcome: str
    # How often it had that outcome, for whom, and when last.
    count: int
    callers: list[str]
    last: str
    # Whether each of those searches had a filter, so that the wiki may still have the page.
    filtered: bool


@dataclass
class SearchLog:
    """The logged searches, oldest first, and the gaps among them, most frequent first."""

    # Whether `log_searches` is on now.
    enabled: bool
    searches: list[LoggedSearch]
    # The number of searches, by language and then by outcome.
    counts: dict[str, dict[str, int]]
    gaps: list[Gap]
    warnings: list[str]


@dataclass
class LabelledQuery:
    """A line of a query file for `mulu eval`. It expects the hits that were read."""

    query: str
    expected: list[str]
    caller: str | None
    purpose: str | None
    kind: str = "labelled-by-reads"
