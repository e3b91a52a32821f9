"""Packing the hits of a search into a token budget, as one JSON text.

Pages show their best passages; `pages.py` chooses them. Agents and tools are shortened before any
is omitted, the longest first, so that a huge record gets no more room than the others. Next each
keeps its essentials: one skill, or a tool's first sentence and required parameters. Then it keeps
only its id and name, with the essentials for the best that have room. Last, they are omitted from
the end.
"""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable
from functools import cache

from ...schemas.replies import Context
from ..search.results.hits import Found, SearchResult
from .budget import largest_fitting
from .pages import PageEntry, PassageChooser
from .quoting import enclose, quote
from .summaries import BARE, ESSENTIAL, NAME_CHARS, clip, summarize
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer

# When only names fit for all, this many of the best candidates may still get their essentials.
_UPGRADES = 50
_SHARE_FOR_NAMES = _ROOM_TO_FILL_AGAIN = 0.1
_KEPT_FOR_A_PAGE = 0.4
# Below this share of the best score, an agent or a tool is named only in room that pages leave.
_NEAR_THE_BEST = 0.2
_MISSING_WORDS = 8
_SHORTEST_NAME_TOKENS = 12
# With one more candidate, the text may no longer need its note of how many are omitted.
_SAVED_BY_ONE_MORE = 6


class _Entry:
    """An agent or a tool, and its line of the text at each size that has been tried."""

    def __init__(self, hit: Found) -> None:
        self.record, self.stale = hit.record, hit.stale
        self._rights = {} if hit.may_call is None else {"may_call": hit.may_call}
        self._summary = summarize(hit.record, hit.snippets)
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
            self._lines[size] = quote(
                {key: value for key, value in shown.items() if value} | self._rights
            )
            if not shown["cut"]:
                self._whole_from = size
        return self._lines[size]


Sizes = dict[_Entry, int]


class _Draft:
    """The text of a context, while what it shows is being chosen."""

    def __init__(self, result: SearchResult, hits: list[Found]) -> None:
        self.hits = hits
        self.pages = [PageEntry(hit) for hit in hits if hit.record.kind == "page"]
        self.others = [_Entry(hit) for hit in hits if hit.record.kind != "page"]
        self._notes = {
            "weak": result.weak,
            "missing_words": [clip(w, NAME_CHARS) for w in result.missing_words[:_MISSING_WORDS]],
            "searched_for": " ".join(result.substitutions.values()),
            "keywords_only": result.ranker_used != result.attempts[0].request.ranker,
        }

    def has_pages(self) -> bool:
        """Tell whether any page is included."""
        return any(page.shown or page.is_named for page in self.pages)

    def lines(self, sizes: Sizes) -> dict[str, str]:
        """Write the line of each hit that is included, by its id and in the order of the hits."""
        lines = {p.hit.record.id: p.line() for p in self.pages if p.shown or p.is_named}
        lines |= {entry.record.id: entry.line(size) for entry, size in sizes.items()}
        return {hit.record.id: lines[hit.record.id] for hit in self.hits if hit.record.id in lines}

    def text(self, sizes: Sizes) -> str:
        """Write the whole text."""
        lines = list(self.lines(sizes).values())
        notes = {"omitted": len(self.hits) - len(lines), **self._notes}
        return enclose("candidates", lines, {key: value for key, value in notes.items() if value})


def pack(result: SearchResult, hits: list[Found], budget: int, tokenizer: Tokenizer) -> Context:
    """Return the hits of a search as one JSON text of at most `budget` tokens."""
    draft, count = _Draft(result, hits), tokenizer.count
    sizes = _allot(draft.others, _share_of_others(draft, budget, tokenizer), tokenizer, draft.text)
    if draft.pages:
        chooser = PassageChooser(draft.pages, count)
        chooser.fill(budget - count(draft.text(sizes)))
        if (room := budget - count(draft.text(sizes))) > budget * _ROOM_TO_FILL_AGAIN:
            chooser.fill(room)
        while (excess := count(draft.text(sizes)) - budget) > 0 and chooser.take_back(excess):
            pass
        if draft.others and not any(page.is_cut for page in draft.pages):  # they left some room
            sizes = _allot(draft.others, budget, tokenizer, draft.text)
        _name_further_pages(draft, sizes, budget, tokenizer)
    is_cut = {
        page.hit.record.id: page.is_cut for page in draft.pages if page.shown or page.is_named
    }
    is_cut |= {entry.record.id: entry.is_cut(size) for entry, size in sizes.items()}
    included = [hit for hit in hits if hit.record.id in is_cut]
    text = draft.text(sizes) if included else ""
    return Context(
        status="ok" if included else "over_budget" if hits else "no_match",
        text=text,
        tokens=count(text),
        tokenizer=tokenizer.name,
        included=[hit.record.id for hit in included],
        shortened=[hit.record.id for hit in included if is_cut[hit.record.id]],
        omitted=[hit.record.id for hit in hits if hit.record.id not in is_cut],
        weak=result.weak,
        stale=[hit.record.id for hit in included if hit.stale],
        digests={hit.record.id: hit.record.digest for hit in included},
        substitutions=result.substitutions,
        warnings=result.warnings,
        ranker=result.ranker_used,
        missing_words=result.missing_words,
    )


def whole_line(hit: Found) -> str:
    """Write all that a context could show of a hit, as its line of JSON."""
    if hit.record.kind != "page":
        return _Entry(hit).line(sys.maxsize)
    page = PageEntry(hit)
    PassageChooser([page], len).fill(sys.maxsize)
    return page.line()


def _share_of_others(draft: _Draft, budget: int, tokenizer: Tokenizer) -> int:
    """Return the tokens that the text may have before its pages are added.

    Agents and tools get their share of the scores, or more if the names of those that come near the
    best hit need it. But a page that is the best hit keeps room for an answer.
    """
    if not (draft.pages and draft.others):
        return budget
    scores = {hit.record.id: max(hit.group.shown.score, 1e-9) ** 2 for hit in draft.hits}
    share = sum(scores[entry.record.id] for entry in draft.others) / sum(scores.values())
    near = max(scores.values()) * _NEAR_THE_BEST**2
    rivals = [entry for entry in draft.others if scores[entry.record.id] >= near]
    least = tokenizer.count(draft.text(dict.fromkeys(rivals, BARE)))
    most = budget * (1 - _KEPT_FOR_A_PAGE * (draft.hits[0].record.kind == "page"))
    return int(min(max(budget * share, least), most))


def _name_further_pages(draft: _Draft, sizes: Sizes, budget: int, tokenizer: Tokenizer) -> None:
    """Name pages that show no text, in the room that is left and in a small share of the budget."""
    used = tokenizer.count(draft.text(sizes))
    most = min(used + int(budget * _SHARE_FOR_NAMES), budget)
    for page in draft.pages:
        if not page.shown:
            # A name is all that there is of an empty page, and is better than an empty reply.
            is_all = not page.has_text() or not (sizes or draft.has_pages())
            if (limit := budget if is_all else most) - used < _SHORTEST_NAME_TOKENS and not is_all:
                continue
            page.is_named, page.is_cut = True, page.has_text()
            fits = used + tokenizer.count(page.line()) - _SAVED_BY_ONE_MORE <= limit
            if fits and (tokens := tokenizer.count(draft.text(sizes))) <= limit:
                used = tokens
            else:
                page.is_named = False


def _allot(
    entries: list[_Entry], budget: int, tokenizer: Tokenizer, render: Callable[[Sizes], str]
) -> Sizes:
    """Choose the entries to show and the size of each. The choice has been counted, and fits."""

    def count(sizes: Sizes) -> int:
        return tokenizer.count(render(sizes))

    @cache
    def count_all(size: int) -> int:
        return count(dict.fromkeys(entries, size))

    if not entries:
        return {}
    if count_all(ESSENTIAL) <= budget:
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
