"""The store in a cluster: the published state as a run finds it, and whatever is wrong with it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from ....schemas import fields
from ....schemas.errors import IndexDamagedError, MuluError
from ....schemas.record import Record, file_key
from ....schemas.runs import Problem
from ..store import (
    FileTable,
    IndexWriter,
    InSource,
    StoredIndex,
    StoredRecords,
    add_to_table,
    files_lacking_records,
)
from . import cleanup, file_table
from .client import Cluster, Json
from .lease import Lease
from .ledger import ClusterLedger
from .mapping import FINGERPRINT, RECORD
from .pointer import control_index, missing, read_pointer
from .reader import other_format
from .snapshot import MAX_HITS, Snapshot, stored_bytes
from .writer import StateWriter

_EVERYTHING: Json = {"match_all": {}}


@dataclass
class ClusterRecords:
    """Implements `StoredRecords`, with a request for each file."""

    snapshot: Snapshot

    def of_file(self, source: str, file: str) -> list[Record]:
        """Return the file's records, in the order in which they were added."""
        return list(self.matching({"term": {fields.FILE.name: file_key(source, file)}}))

    def matching(self, query: Json) -> Iterator[Record]:
        """Yield the matching records, but for those that fail their checksum."""
        for hit in self.snapshot.scan(self.snapshot.records(query), RECORD):
            with suppress(ValueError):
                yield self.snapshot.unpack_record(stored_bytes(hit, RECORD))


@dataclass(eq=False)
class ExaminedState(StoredIndex):
    """The cluster's published state, and what is wrong with it."""

    cluster: Cluster
    lease: Lease
    snapshot: Snapshot | None = None

    def records(self, files: Collection[InSource]) -> StoredRecords:
        """Look records up as they are needed."""
        assert self.snapshot
        return ClusterRecords(self.snapshot)

    def repair(self) -> list[str]:
        """Restore nothing: the cluster's own replicas are its spare copies."""
        return []

    def writer(self, run: int, from_scratch: bool) -> AbstractContextManager[IndexWriter]:
        """Draft the next state. `remove_leftovers` deletes a draft that is not published."""
        base = self.snapshot.state if self.snapshot and not from_scratch else None
        return nullcontext(StateWriter(self.cluster, self.lease, base, run))


class ClusterStore:
    """Implements `Store` in the indexes that have one prefix."""

    def __init__(self, cluster: Cluster, state: Path) -> None:
        """`state` is the local folder of caches."""
        self._cluster, self._lease = cluster, Lease(cluster, state)
        self.ledger = ClusterLedger(cluster, self._lease)

    def lock(self, wait_s: float) -> AbstractContextManager[None]:
        """Take the lease."""
        return self._lease.held(wait_s)

    def remove_leftovers(self, with_parts: bool = False) -> list[Problem]:
        """Delete unpublished and long-replaced documents. They are hidden if that fails."""
        try:
            cleanup.remove_leftovers(self._cluster, self._lease)
        except MuluError as error:
            return [Problem("[engine]", f"leftovers were not removed. {error}".rstrip("."))]
        return []

    def last_run_id(self) -> int:
        """Return the run of the published state."""
        state = read_pointer(self._cluster).state
        return state.run if state else 0

    def examine(
        self,
        thorough: bool,
        had_index: bool = False,
        prefixes: Sequence[InSource] | None = None,
        salvage: bool = False,
    ) -> ExaminedState:
        """Compare the numbers of records and entries with the published ones.

        The cluster verifies its own files, so `thorough` adds nothing. A shard that is away is an
        error and not damage: a rebuild would lose the records that only it has.
        """
        index = ExaminedState(self._cluster, self._lease)
        if (state := read_pointer(self._cluster).state) is None:
            index.refusal = missing(self._cluster)
            index.damage = [Problem(control_index(self._cluster), "names no index")] * had_index
            return index
        snapshot, index.exists = Snapshot(self._cluster, state), True
        try:
            found = snapshot.count([snapshot.records(_EVERYTHING), snapshot.entries(_EVERYTHING)])
        except IndexDamagedError as error:
            index.damage = [Problem(error.part, error.fault)]
            return index
        expected = [sum(group.records for group in state.summary.groups), state.entries]
        for name, has, had in zip(("records", "file entries"), found, expected, strict=True):
            if has != had:
                index.damage.append(
                    Problem(state.index_name, f"has {has} {name} in place of {had}")
                )
        index.snapshot, index.parts_checked, index.older = snapshot, len(found), state.older
        index.files = file_table.load(snapshot, prefixes)
        if salvage and index.damage:
            index.lost_files = _find_lost_files(snapshot, index.files)
            index.snapshot = Snapshot(self._cluster, state._replace(entries=found[1]))
        if state.fingerprint != FINGERPRINT and not state.older:
            index.refusal = other_format()
        elif salvage or not index.damage:
            index.summary = state.summary
        return index


def _find_lost_files(snapshot: Snapshot, table: FileTable) -> set[InSource]:
    """Return the files that have lost records or their entries, and enter the latter again."""
    hits = snapshot.scan(snapshot.records(_EVERYTHING), docvalue_fields=[fields.FILE.name])
    counts = Counter(hit["fields"][fields.FILE.name][0] for hit in hits)
    lost = files_lacking_records(table, counts)
    unknown = list(counts.keys() - {file_key(s, f) for s, files in table.items() for f in files})
    for at in range(0, len(unknown), MAX_HITS):
        query = {"terms": {fields.FILE.name: unknown[at : at + MAX_HITS]}}
        records = list(ClusterRecords(snapshot).matching(query))
        add_to_table(table, records)
        lost |= {(record.source, record.file) for record in records}
    return lost
