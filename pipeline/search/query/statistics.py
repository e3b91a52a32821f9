"""Counts over the records that one caller may see, so that no score depends on a hidden record."""

import math
from collections import Counter
from collections.abc import Iterable

from ....analyzers.language import is_chinese
from ....schemas import fields
from ....schemas.query import EVERYTHING, Node, Prefix, all_of
from ...access.nodes import for_original_page
from ...index.engine import IndexReader

_CACHED_COUNTS = 50_000
_CACHED_LISTINGS = 5_000
# The end of a `LEARNED` term that came from comparing a page with its original.
_FROM_ORIGINAL = f"{fields.SEPARATOR}twin"


def bm25_idf(records: float, frequency: float) -> float:
    """Return BM25's inverse document frequency."""
    frequency = min(frequency, records)
    return math.log(1 + (records - frequency + 0.5) / (frequency + 0.5))


class Statistics:
    """Asks the engine in batches, and remembers the answers."""

    def __init__(self, reader: IndexReader, visible: Node) -> None:
        self.reader, self.visible = reader, visible
        self._counts: dict[Node, int] = {}
        self._listings: dict[Prefix, dict[str, int]] = {}
        self.groups = reader.summary.groups if visible is EVERYTHING else reader.totals(visible)
        self.records = sum(group.records for group in self.groups)
        self.with_han = sum(group.with_han for group in self.groups)
        records: Counter[tuple[str, bool]] = Counter()
        words: Counter[tuple[str, bool]] = Counter()
        for group in self.groups:
            records[group.kind, is_chinese(group.lang)] += group.records
            words[group.kind, is_chinese(group.lang)] += group.words
        # By kind and by whether it is Chinese: a page is not long just because tools are short.
        self.average_length = {key: max(words[key] / count, 1) for key, count in records.items()}
        for (_, chinese), length in list(self.average_length.items()):
            # But a page that is shorter than a tool is short, even if all the pages are.
            page = "page", chinese
            self.average_length[page] = max(self.average_length.get(page, 1), length)

    def count(self, nodes: Iterable[Node]) -> list[int]:
        """Count the records that each node matches, in one call to the engine at most."""
        if len(self._counts) > _CACHED_COUNTS:
            self._counts = {}
        known, nodes = self._counts, list(nodes)
        if new := [node for node in dict.fromkeys(nodes) if node not in known]:
            known.update(zip(new, self.reader.count(new, self.visible), strict=True))
        return [known[node] for node in nodes]

    def terms(self, prefixes: Iterable[Prefix]) -> list[dict[str, int]]:
        """List the terms with each prefix and their counts, in one call to the engine at most."""
        if len(self._listings) > _CACHED_LISTINGS:
            self._listings = {}
        known, prefixes = self._listings, list(prefixes)
        if new := [prefix for prefix in dict.fromkeys(prefixes) if prefix not in known]:
            known.update(self._list(new))
        return [known[prefix] for prefix in prefixes]

    def _list(self, prefixes: list[Prefix]) -> dict[Prefix, dict[str, int]]:
        """Ask the engine. A translation learned from two pages needs both to be visible."""
        asked = [(prefix, self.visible) for prefix in prefixes]
        learned = []
        if (original_visible := for_original_page(self.visible)) != self.visible:
            learned = [prefix for prefix in prefixes if prefix.field == fields.LEARNED]
            asked += [(prefix, all_of([self.visible, original_visible])) for prefix in learned]
        answers = self.reader.terms(asked)
        listings = dict(zip(prefixes, answers, strict=False))
        for prefix, allowed in zip(learned, answers[len(prefixes) :], strict=True):
            listings[prefix] = {
                term: allowed[term] if term.endswith(_FROM_ORIGINAL) else count
                for term, count in listings[prefix].items()
                if term in allowed or not term.endswith(_FROM_ORIGINAL)
            }
        return listings

    def idf(self, han: bool, frequency: float) -> float:
        """Return the IDF among the records that have the term's script.

        A few Chinese pages among English ones would otherwise make every Chinese word look rare.
        """
        return bm25_idf(self.with_han if han else self.records, frequency)
