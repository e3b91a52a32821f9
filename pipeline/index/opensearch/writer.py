"""Writing the next state: documents in parts that no reader counts yet, and then the pointer."""

import time
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from ....schemas import fields
from ....schemas.errors import WriteError
from ....schemas.record import file_key
from ....schemas.settings import IndexAnalysis
from ..documents import Document
from ..store import FileTable, PartWriter
from ..summary import IndexSummary
from . import file_table, mapping
from .cleanup import new_index_name, refresh
from .client import RETRIED_STATUSES, WRITE_PATIENCE_S, Cluster, Json, to_line
from .lease import Lease
from .mapping import ENTRY_FILE, FILE_VERSION, KEY, PLACE_BITS
from .pointer import FORMAT, Pointer, Retired, State, cluster_time, create_index, write_alias
from .reader import ClusterReader
from .snapshot import MAX_HITS, Snapshot, multi_search

# Larger requests are no quicker, and a node with a small heap turns them away.
_BULK_BYTES = 4_000_000


class BulkWriter:
    """Implements `PartWriter`. Ids follow from the part's number, so sending twice is harmless."""

    folder: Path | None = None

    def __init__(self, cluster: Cluster, index: str, number: int) -> None:
        self._cluster, self._index, self.number = cluster, index, number
        self._written = 0
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0

    def add(self, documents: Sequence[Document]) -> None:
        """Queue records, and send them once there are enough."""
        self.add_json(mapping.record_json(document, self.number) for document in documents)

    def add_json(self, documents: Iterable[Json]) -> None:
        """Queue documents of any kind, and send them once there are enough."""
        for document in documents:
            key = self.number << PLACE_BITS | self._written
            item = b'{"index":{"_id":"%d"}}\n' % key + to_line(document | {KEY: key})
            self._written += 1
            self._waiting.append(item)
            self._waiting_bytes += len(item)
            if self._waiting_bytes >= _BULK_BYTES:
                self._send()

    def finish(self, wait: bool = True) -> None:
        """Send the rest, and see that a search finds every document of the part."""
        self._send()
        if not self._written:
            return
        refresh(self._cluster, self._index)
        keys = {"gte": self.number << PLACE_BITS, "lt": self.number + 1 << PLACE_BITS}
        body = {"query": {"range": {KEY: keys}}, "size": 0, "track_total_hits": True}
        (response,) = multi_search(self._cluster, {"index": self._index}, [body])
        if (found := response["hits"]["total"]["value"]) != self._written:
            raise self._failure(f"it has {found} of the {self._written} documents that were sent")

    def _send(self) -> None:
        """Send the queue. Each item has its own status, and those that may pass are sent again."""
        items, self._waiting, self._waiting_bytes = self._waiting, [], 0
        path = f"/{write_alias(self._index)}/_bulk?require_alias=true&timeout=10s"
        path += "&filter_path=items.*.status,items.*.error"
        deadline = time.monotonic() + WRITE_PATIENCE_S
        for attempt in count():
            if not items:
                return
            time.sleep(min(attempt * 0.2, 2))
            reply = self._cluster.request(
                "POST", path, b"".join(items), patience_s=WRITE_PATIENCE_S
            )
            results = [each["index"] for each in reply["items"]]
            for result in (result for result in results if "error" in result):
                if result["status"] not in RETRIED_STATUSES or time.monotonic() > deadline:
                    error = result["error"]
                    raise self._failure(f"{error.get('type')}: {error.get('reason')!r:.300}")
            items = [item for item, result in zip(items, results, strict=True) if "error" in result]

    def _failure(self, cause: str) -> WriteError:
        return WriteError(
            f"The index could not be written to {self._cluster}: {cause}. The last good index is "
            "untouched. Check the cluster's health and free space, and run `mulu sync` again."
        )


class StateWriter:
    """Implements `IndexWriter`: in the index of `base`, or with none in a new index."""

    format = FORMAT
    left_parts: Sequence[Path] = ()

    def __init__(self, cluster: Cluster, lease: Lease, base: State | None, run: int) -> None:
        self._cluster, self._lease, self._base, self._run = cluster, lease, base, run
        self._included: set[int] = set()
        self._removed: list[str] = []
        self._committed: tuple[State, Retired] | None = None
        # Parts up to this number are settled, or cannot be in the index.
        self._settled = base.number if base else lease.take_number()
        self._index = base.index_name if base else new_index_name(cluster, self._settled)
        if not base:
            create_index(cluster, self._index, mapping.index_definition(cluster.settings))

    def new_part(self) -> BulkWriter:
        """Take a number for a part."""
        return BulkWriter(self._cluster, self._index, self._lease.take_number())

    def include(self, part: PartWriter) -> None:
        """Note that the part counts."""
        assert isinstance(part, BulkWriter)
        self._included.add(part.number)

    def adopt(self, folder: Path) -> bool:
        """Take in nothing: what a killed run sent to the cluster has been deleted."""
        return False

    def remove(self, source: str, file: str) -> None:
        """Note the file, for `commit` to retire its records."""
        self._removed.append(file_key(source, file))

    def commit(
        self,
        old_entries: FileTable,
        new_entries: FileTable,
        analysis: IndexAnalysis,
        unconfirmed: dict[str, list[str]],
    ) -> None:
        """Write the entries, and work out the state that `publish` will name."""
        base, part = self._base, self.new_part()
        part.add_json(file_table.entry_documents(new_entries, part.number))
        part.finish()
        self.include(part)
        retired = Retired(part.number, 0.0, *self._replaced(old_entries, new_entries))
        unpublished = sorted(set(range(self._settled + 1, part.number)) - self._included)
        added = sum(map(len, new_entries.values())) - len(retired.entries)
        state = State(
            index_name=self._index,
            fingerprint=mapping.FINGERPRINT,
            number=part.number,
            unpublished_parts=(base.unpublished_parts if base else []) + unpublished,
            retired=[*(base.retired if base else ()), retired],
            entries=(base.entries if base else 0) + added,
            run=self._run,
            analysis=vars(analysis),
            groups=[],
            unconfirmed=unconfirmed,
            size_bytes=self._size(),
        )
        groups = ClusterReader(Snapshot(self._cluster, state)).totals()
        self._committed = state._replace(groups=groups), retired

    def publish(self) -> IndexSummary:
        """Write the pointer. What the state replaces is deleted by a later run."""
        assert self._committed
        state, retired = self._committed

        def point(pointer: Pointer) -> None:
            old = pointer.state
            if old and old.token == state.token:
                return
            earlier, last = old.retired if old else [], retired
            if old and old.index_name != state.index_name:
                earlier = [each for each in earlier if each.index_name]
                last = last._replace(index_name=old.index_name)
            last = last._replace(at=cluster_time(self._cluster))
            is_empty = not (last.records or last.entries or last.index_name)
            pointer.state = state._replace(retired=earlier + [last] * (not is_empty))

        published = self._lease.update(point).state
        assert published
        return published.summary

    def _replaced(self, *tables: FileTable) -> tuple[list[str], list[str]]:
        """Return the versions of the base's records and entries that this run replaces."""
        if not self._base:
            return [], []
        base = Snapshot(self._cluster, self._base)
        edited = {file_key(s, f) for table in tables for s, files in table.items() for f in files}
        found = []
        for narrow, field, keys in (
            (base.records, fields.FILE, self._removed),
            (base.entries, ENTRY_FILE, list(edited)),
        ):
            versions = set()
            for at in range(0, len(keys), MAX_HITS):
                query = narrow({"terms": {field.name: keys[at : at + MAX_HITS]}})
                hits = base.scan(query, docvalue_fields=[FILE_VERSION])
                versions |= {hit["fields"][FILE_VERSION][0] for hit in hits}
            found.append(sorted(versions))
        return found[0], found[1]

    def _size(self) -> int:
        """Return the bytes of the index's primary shards."""
        stats = self._cluster.request("GET", f"/{self._index}/_stats/store")
        return int(stats["_all"]["primaries"].get("store", {}).get("size_in_bytes", 0))
