"""The methods of `engine.IndexReader`, each as one round trip in the usual case."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ....schemas import fields
from ....schemas.errors import IndexDamagedError, IndexUnavailableError
from ....schemas.fields import EngineField
from ....schemas.query import EVERYTHING, Node, Prefix
from ....schemas.record import Record
from ..engine import IndexReader, Prefetch, Search
from ..record_terms import DocKey, RecordTerms
from ..summary import GroupTotals
from .client import Cluster, Json
from .listing import list_terms
from .mapping import FINGERPRINT, KEY, RECORD, TERMS
from .pointer import current_token, missing, read_pointer
from .queries import compile_within
from .ranked import RankedList, key_of_hit
from .snapshot import MAX_HITS, Snapshot, loading, stored_bytes

# An aggregation visits every record for each count. A search for each count visits only its
# matches, but has a fixed cost, and repeats the filter of live records.
_AGGREGATED_UP_TO_RECORDS = 50_000
_REPEATED_UP_TO_RETIRED = 500
_COUNTS_AT_A_TIME = 500
_STORED_AT_A_TIME = 1_000
_KEPT_RECORDS = 256
_GUESSED_RECORDS = 32
_LEAST_COPIES = 1.25


class ClusterReader:
    """The `IndexReader` of one published state. A `DocKey` is a document's `_id`, as a number."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.summary = snapshot, snapshot.state.summary
        # Packed records that came with a search, ahead of the call that asks for them.
        self._sent_ahead: dict[DocKey, bytes] = {}
        # How many hits recent searches needed for each distinct record.
        self._copies = 2.0

    def terms(self, prefixes: Sequence[tuple[Prefix, Node]]) -> list[dict[str, int]]:
        """See `IndexReader`."""
        return list_terms(self.snapshot, prefixes)

    def count(self, nodes: Sequence[Node], within: Node = EVERYTHING) -> list[int]:
        """See `IndexReader`."""
        snapshot = self.snapshot
        is_large = sum(group.records for group in self.summary.groups) > _AGGREGATED_UP_TO_RECORDS
        if len(nodes) == 1 or (is_large and len(snapshot.retired) <= _REPEATED_UP_TO_RETIRED):
            return snapshot.count([self._matching(node, within) for node in nodes])
        filters = [compile_within(node, EVERYTHING, scored=False) for node in nodes]
        bodies = [
            self._aggregating(
                within, {"filters": {"filters": filters[at : at + _COUNTS_AT_A_TIME]}}
            )
            for at in range(0, len(filters), _COUNTS_AT_A_TIME)
        ]
        return [b["doc_count"] for each in snapshot.ask(bodies) for b in _buckets(each)]

    def search(
        self, searches: Sequence[Search], prefetch: Prefetch | None = None
    ) -> list[list[RecordTerms]]:
        """See `IndexReader`."""
        lists = [RankedList(self.snapshot, s, self._copies if s.distinct else 1) for s in searches]
        ahead = self._requests_for(prefetch) if prefetch else []
        while waiting := [each for each in lists if not each.is_complete]:
            responses = self.snapshot.ask([each.next_page for each in waiting] + ahead, scored=True)
            for each, response in zip(waiting, responses, strict=False):
                each.add(response["hits"]["hits"])
            if ahead:
                self._keep([hit for r in responses[len(waiting) :] for hit in r["hits"]["hits"]])
                ahead = []
        if needed := [len(e.hits) / max(e.search.limit, 1) for e in lists if e.search.distinct]:
            self._copies = max(max(needed) * _LEAST_COPIES, self._copies * 0.95, _LEAST_COPIES)
        return list(map(self._ranking_data, lists))

    def _requests_for(self, prefetch: Prefetch) -> list[Json]:
        bodies = [_by_keys(prefetch.keys[:_KEPT_RECORDS], loading(RECORD))] if prefetch.keys else []
        if prefetch.node is not None:
            query = self._matching(prefetch.node)
            bodies.append(
                {"query": query, "size": _GUESSED_RECORDS, "sort": [KEY], **loading(RECORD)}
            )
        return bodies

    def _keep(self, hits: list[Json]) -> None:
        kept = self._sent_ahead if len(self._sent_ahead) < _KEPT_RECORDS else {}
        self._sent_ahead = kept | {key_of_hit(hit): stored_bytes(hit, RECORD) for hit in hits}

    def _ranking_data(self, found: RankedList) -> list[RecordTerms]:
        if found.search.offset:
            return self.record_terms(list(map(key_of_hit, found.hits)))
        with _checksums_as_damage():
            return [RecordTerms(key_of_hit(hit), stored_bytes(hit, TERMS)) for hit in found.hits]

    def keys(self, node: Node = EVERYTHING) -> list[DocKey]:
        """See `IndexReader`."""
        return list(map(key_of_hit, self.snapshot.scan(self._matching(node))))

    def numbers(self, field: EngineField, keys: Sequence[DocKey]) -> list[int]:
        """See `IndexReader`."""
        hits = self._fetch(keys, {**loading(None), "docvalue_fields": [field.name]}, MAX_HITS)
        return [hit["fields"][field.name][0] for hit in hits]

    def record_terms(self, keys: Sequence[DocKey]) -> list[RecordTerms]:
        """See `IndexReader`."""
        hits = self._fetch(keys, loading(TERMS), _STORED_AT_A_TIME)
        with _checksums_as_damage():
            return [RecordTerms(key_of_hit(hit), stored_bytes(hit, TERMS)) for hit in hits]

    def records(self, keys: Sequence[DocKey]) -> list[Record]:
        """See `IndexReader`."""
        kept = self._sent_ahead
        hits = self._fetch([k for k in keys if k not in kept], loading(RECORD), _STORED_AT_A_TIME)
        fetched: dict[DocKey, bytes] = {key_of_hit(hit): stored_bytes(hit, RECORD) for hit in hits}
        with _checksums_as_damage():
            return [self.snapshot.unpack_record(kept.get(key) or fetched[key]) for key in keys]

    def totals(self, within: Node = EVERYTHING) -> list[GroupTotals]:
        """See `IndexReader`."""
        summed = [field.name for field in (fields.LENGTH, fields.CAPPED, fields.HAS_HAN)]
        by_group = {
            "terms": {"field": fields.GROUP.name, "size": 60_000},
            "aggs": {name: {"sum": {"field": name}} for name in summed},
        }
        groups = []
        for bucket in _buckets(self.snapshot.ask([self._aggregating(within, by_group)])[0]):
            source, kind, lang = bucket["key"].split()
            sums = [round(bucket[name]["value"]) for name in summed]
            groups.append(GroupTotals(source, kind, lang, bucket["doc_count"], *sums))
        return sorted(groups)

    def _matching(self, node: Node, within: Node = EVERYTHING) -> Json:
        return self.snapshot.records(compile_within(node, within, scored=False))

    def _aggregating(self, within: Node, aggregation: Json) -> Json:
        query = self._matching(EVERYTHING, within)
        return {"query": query, "size": 0, "track_total_hits": False, "aggs": {"by": aggregation}}

    def _fetch(self, keys: Sequence[DocKey], options: Json, at_a_time: int) -> list[Json]:
        """Return the hit of each key."""
        found: dict[DocKey, Json] = {}
        for at in range(0, len(keys), at_a_time):
            (response,) = self.snapshot.ask([_by_keys(keys[at : at + at_a_time], options)])
            found |= {key_of_hit(hit): hit for hit in response["hits"]["hits"]}
        if not found.keys() >= set(keys):
            raise IndexDamagedError(self.snapshot.state.index_name, "has lost records")
        return [found[key] for key in keys]


def _by_keys(keys: Sequence[DocKey], options: Json) -> Json:
    return {"query": {"terms": {KEY: list(keys)}}, "size": len(keys), "sort": [KEY], **options}


def _buckets(response: Json) -> list[Json]:
    return list(response["aggregations"]["by"]["buckets"])


@contextmanager
def _checksums_as_damage() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise IndexDamagedError("its data", f"cannot be read ({error})") from None


def other_format() -> IndexUnavailableError:
    """Return the error for an index that another release of mulu gave other fields."""
    return IndexUnavailableError("The index is in another format. Run `mulu sync` to rebuild it.")


def open_cluster_reader(
    cluster: Cluster, cached_reader: IndexReader | None = None
) -> ClusterReader:
    """Return `cached_reader` if its state is still published, or else a new reader."""
    if isinstance(cached_reader, ClusterReader) and cached_reader.snapshot.cluster is cluster:
        asked_at = time.time()
        if current_token(cluster) == cached_reader.snapshot.state.token:
            cached_reader.snapshot.current_at = asked_at
            return cached_reader
    if (state := read_pointer(cluster).state) is None:
        raise missing(cluster)
    if state.fingerprint != FINGERPRINT and not state.older:
        raise other_format()
    return ClusterReader(Snapshot(cluster, state))
