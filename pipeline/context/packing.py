"""Packing candidates into a token budget: shorten before omitting, and count the whole text.

The longest candidates are shortened first, so that a huge record gets no more room than the others.
Next each keeps its essentials: a short passage, one skill, or a tool's first sentence and required
parameters. Then it keeps only its id and name, with the essentials for the best that have room.
Last, candidates are omitted from the end.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from typing import Any

from ...schemas.record import Record
from ...schemas.replies import Context
from ..search.results.hits import Found, SearchResult
from ..search.results.snippets import SnippetFinder
from .budget import largest_fitting
from .quoting import enclose, quote
from .summaries import BARE, ESSENTIAL, summarize
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer

# When only names fit for all, this many of the best candidates may still get their essentials.
_UPGRADES = 50


class _Entry:
    """One candidate, and its line of the text at each size that has been tried."""

    def __init__(self, record: Record, finder: SnippetFinder, stale: bool) -> None:
        self.record, self.stale = record, stale
        self._summary = summarize(record, finder)
        self._lines: dict[int, str] = {}
        self._whole_from = math.inf  # the least size at which nothing was cut

    def is_cut(self, size: int) -> bool:
        self.line(size)
        return size < self._whole_from

    def line(self, size: int) -> str:
        size = int(min(size, self._whole_from))
        if size not in self._lines:
            shown = {"id": self.record.id, **self._summary(size), "stale": self.stale}
            shown["cut"] = shown.pop("cut")
            self._lines[size] = quote({key: value for key, value in shown.items() if value})
            if not shown["cut"]:
                self._whole_from = size
        return self._lines[size]


Sizes = dict[_Entry, int]


def pack(result: SearchResult, hits: list[Found], budget: int, tokenizer: Tokenizer) -> Context:
    """Return the hits of a search as one JSON text of at most `budget` tokens."""
    ranker = result.ranking.ranker_used  # `hybrid` may have fallen back
    entries = [_Entry(found.record, found.snippets, found.stale) for found in hits]

    def render(sizes: Sizes) -> str:
        notes: dict[str, Any] = {
            "omitted": len(entries) - len(sizes),
            "weak": result.weak,
            "searched_for": " ".join(result.substitutions.values()),
            "keywords_only": ranker != result.request.ranker,
        }
        lines = [entry.line(sizes[entry]) for entry in entries if entry in sizes]
        return enclose("candidates", lines, {k: v for k, v in notes.items() if v}) if lines else ""

    sizes = _allot(entries, budget, tokenizer, render)
    text = render(sizes)
    included = [entry for entry in entries if entry in sizes]
    return Context(
        status="ok" if sizes else "over_budget" if entries else "no_match",
        text=text,
        tokens=tokenizer.count(text),
        tokenizer=tokenizer.name,
        included=[entry.record.id for entry in included],
        shortened=[entry.record.id for entry in included if entry.is_cut(sizes[entry])],
        omitted=[entry.record.id for entry in entries if entry not in sizes],
        weak=result.weak,
        stale=[entry.record.id for entry in included if entry.stale],
        digests={entry.record.id: entry.record.digest for entry in included},
        substitutions=result.substitutions,
        warnings=result.warnings,
        ranker=ranker,
    )


def _allot(
    entries: list[_Entry], budget: int, tokenizer: Tokenizer, render: Callable[[Sizes], str]
) -> Sizes:
    """Choose the entries to show and the size of each. The choice has been counted, and fits."""

    def count(sizes: Sizes) -> int:
        return tokenizer.count(render(sizes))

    @cache
    def count_all(size: int) -> int:
        return count(dict.fromkeys(entries, size))

    if entries and count_all(ESSENTIAL) <= budget:
        # One size for all: short records are whole, and a huge one gets no more than the others.
        most = budget * MAX_CHARS_PER_TOKEN
        size = largest_fitting(ESSENTIAL, most, count_all, budget, 0.4 * len(entries))
        return dict.fromkeys(entries, size)
    # An entry that does not fit even alone, for its long id, must not hold up those below it.
    possible = [entry for entry in entries if count({entry: BARE}) <= budget]
    # The most that fit, exactly: one candidate more is worth a few more drafts.
    shown = bisect_right(
        range(1, len(possible) + 1), budget, key=lambda n: count(dict.fromkeys(possible[:n], BARE))
    )
    sizes = dict.fromkeys(possible[:shown], BARE)
    used = count(sizes)
    for entry in list(sizes)[:_UPGRADES]:
        growth = tokenizer.count(entry.line(ESSENTIAL)) - tokenizer.count(entry.line(BARE))
        # Counts of parts are a token or two from that of the whole, which therefore decides.
        if used + growth <= budget + 2 and (tokens := count(sizes | {entry: ESSENTIAL})) <= budget:
            sizes[entry], used = ESSENTIAL, tokens
    return sizes
