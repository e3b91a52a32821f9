"""The methods of `engine.IndexReader`, on a Tantivy searcher."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from tantivy import DocAddress, Index, Query, Searcher

from ....schemas import fields
from ....schemas.fields import EngineField
from ....schemas.query import EVERYTHING, Node, Phrase, Prefix, Term
from ....schemas.record import Record
from ..engine import COPIES_PER_RECORD, TIED, Prefetch, Search
from ..record_terms import DocKey, RecordTerms
from ..stored_record import unpack_record
from ..summary import GroupTotals
from .packs import LOCATION_FIELD, PackReader
from .queries import QueryCompiler
from .schema import STORED_RECORD, failures_as_damage

if TYPE_CHECKING:
    from ..store import OlderFormat

# Counting one term takes about as long as a filtered listing takes to pass this many documents.
_DOCUMENTS_PER_COUNT = 5_000
_RECENT_RECORDS = 2_000
# A score, or the value that is sorted by, and a document.
_Hit = tuple[float, DocAddress]


class TantivySearch:
    """Answers queries on one generation. A `DocKey` is a segment's number and a document's."""

    def __init__(
        self, index: Index, packs: PackReader, documents: int, older: "OlderFormat | None"
    ) -> None:
        """`documents` includes the deleted ones."""
        self._searcher = searcher = index.searcher()
        self._packs, self._documents = packs, documents
        self._unpack = older.unpack_record if older else unpack_record
        self._compiler = QueryCompiler(searcher, index.schema, documents)
        self._has_deletions = documents != searcher.num_docs
        # A search meets its hits again as translations, and the next search is often much like it.
        self._recent: dict[DocKey, RecordTerms] = {}

    def terms(self, prefixes: Sequence[tuple[Prefix, Node]]) -> list[dict[str, int]]:
        """See `IndexReader`."""
        with failures_as_damage():
            return [self._terms(prefix, within) for prefix, within in prefixes]

    def _terms(self, prefix: Prefix, within: Node) -> dict[str, int]:
        field, start = prefix.field, prefix.start
        listed = self._searcher.terms_with_prefix(field.name, start)
        if within is not EVERYTHING or self._has_deletions:
            if len(listed) * _DOCUMENTS_PER_COUNT > self._documents:
                allowed = self._compiler.filter(within)
                listed = self._searcher.terms_with_prefix(field.name, start, allowed)
            else:
                listed = [(term, self._count(Term(field, term), within)) for term, _ in listed]
        return {term: count for term, count in sorted(listed) if count}

    def count(self, nodes: Sequence[Node], within: Node = EVERYTHING) -> list[int]:
        """See `IndexReader`."""
        with failures_as_damage():
            return [self._count(node, within) for node in nodes]

    def _count(self, node: Node, within: Node) -> int:
        frequency = self._compiler.frequency  # quick, but it counts deleted documents
        if isinstance(node, Term):
            most = frequency(node.field.name, node.text)
            if not most or (within is EVERYTHING and not self._has_deletions):
                return most
        elif isinstance(node, Phrase) and not all(frequency(node[0].name, t) for t in node.terms):
            return 0
        # With a constant score, the one hit that must be asked for costs no scoring.
        query = Query.const_score_query(self._compiler.narrowed(node, within), 0.0)
        found: Any = self._searcher.search(query, 1)
        return int(found.count)

    def search(
        self, searches: Sequence[Search], prefetch: Prefetch | None = None
    ) -> list[list[RecordTerms]]:
        """See `IndexReader`."""
        with failures_as_damage():
            lists = list(map(self._best, searches))
        keys = list({key for keys in lists for key in keys})
        terms = dict(zip(keys, self.record_terms(keys), strict=True))
        return [[terms[key] for key in keys] for keys in lists]

    def _best(self, search: Search) -> list[DocKey]:
        """Return the keys of one ranked list, with each tie in the order of `ID_KEY`."""
        most = search.offset + search.limit * (COPIES_PER_RECORD if search.distinct else 1)
        tied = 1.0 if search.sort else TIED
        if not (hits := self._top(search, most, tied)):
            return []
        addresses = [address for _, address in hits]
        digests = self._column(fields.DIGEST_KEY.name, addresses) if search.distinct else []
        if search.distinct:  # so that the many hits past the limit are not put in order
            reached = _within_distinct(digests[search.offset :], search.limit)
            hits = _through_tie(hits, search.offset + reached + 1, tied)
        tiers, head = [], math.inf
        for score, _ in hits:
            head = score if score < head * tied else head
            tiers.append(-head)
        order = list(range(len(hits)))
        if len(set(tiers)) < len(tiers):
            keys = self._column(fields.ID_KEY.name, addresses[: len(hits)])
            order.sort(key=list(zip(tiers, keys, strict=True)).__getitem__)
        order = order[search.offset : None if search.whole_tie else most]
        if search.distinct:
            del order[_within_distinct([digests[at] for at in order], search.limit) :]
        return [(addresses[at].segment_ord, addresses[at].doc) for at in order]

    def _top(self, search: Search, limit: int, tied: float) -> list[_Hit]:
        """Fetch the best hits, and more until the tie at the limit has ended."""
        query = self._compiler.narrowed(search.node, search.within)
        fetch, column = min(limit, self._documents) + 16, search.sort.name if search.sort else None
        while True:
            hits = self._searcher.search(query, fetch, count=False, order_by_field=column).hits
            if len(kept := _through_tie(hits, limit, tied)) < fetch:
                return kept
            fetch = min(fetch * 16, self._documents + 1)

    def keys(self, node: Node = EVERYTHING) -> list[DocKey]:
        """See `IndexReader`."""
        with failures_as_damage():
            limit = max(self._count(EVERYTHING, node), 1)
            hits = self._searcher.search(self._compiler.filter(node), limit, count=False).hits
        return list(sorted((address.segment_ord, address.doc) for _, address in hits))  # noqa: C413

    def numbers(self, field: EngineField, keys: Sequence[DocKey]) -> list[int]:
        """See `IndexReader`."""
        with failures_as_damage():
            return self._column(field.name, _addresses(keys))

    def _column(self, name: str, addresses: list[DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(name, addresses))

    def record_terms(self, keys: Sequence[DocKey]) -> list[RecordTerms]:
        """See `IndexReader`."""
        if len(self._recent) > _RECENT_RECORDS:
            self._recent = {}
        known = self._recent
        new = [key for key in keys if key not in known]
        with failures_as_damage():
            for key, location in zip(
                new, self._column(LOCATION_FIELD, _addresses(new)), strict=True
            ):
                known[key] = RecordTerms(key, self._packs.read(location or 0))
        return [known[key] for key in keys]

    def records(self, keys: Sequence[DocKey]) -> list[Record]:
        """See `IndexReader`."""
        with failures_as_damage():
            packed = [self._searcher.doc(at).get_first(STORED_RECORD) for at in _addresses(keys)]
            return [self._unpack(each or b"") for each in packed]

    def totals(self, within: Node = EVERYTHING) -> list[GroupTotals]:
        """See `IndexReader`."""
        with failures_as_damage():
            return count_groups(self._searcher, self._compiler.filter(within))


def _through_tie(hits: list[_Hit], limit: int, tied: float) -> list[_Hit]:
    """Keep the first hits, and any that tie with the last of them."""
    if len(hits) <= limit:
        return hits
    return hits[: bisect_right(hits, -hits[limit - 1][0] * tied, key=lambda hit: -hit[0])]


def _within_distinct(digests: list[int], limit: int) -> int:
    """Count the first records among which there are at most `limit` different ones."""
    distinct = list(dict.fromkeys(digests))
    return digests.index(distinct[limit]) if len(distinct) > limit else len(digests)


def _addresses(keys: Sequence[DocKey]) -> list[DocAddress]:
    return [DocAddress(*key) for key in cast(Sequence[tuple[int, int]], keys)]


def count_groups(searcher: Searcher, query: Query) -> list[GroupTotals]:
    """Sum up the records that a query matches, by source, kind and language."""
    summed = (fields.LENGTH, fields.CAPPED, fields.HAS_HAN)
    request = {
        "terms": {"field": fields.GROUP.name, "size": 60_000},
        "aggs": {field.name: {"sum": {"field": field.name}} for field in summed},
    }
    groups = []
    for bucket in searcher.aggregate(query, {"by": request})["by"]["buckets"]:
        source, kind, lang = bucket["key"].split()
        sums = [round(bucket[field.name]["value"] or 0) for field in summed]
        groups.append(GroupTotals(source, kind, lang, bucket["doc_count"], *sums))
    return sorted(groups)
