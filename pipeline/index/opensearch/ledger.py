"""The run ledger: a document for each ended run, and one for the run under way."""

import time
from contextlib import suppress

from ....schemas.errors import MuluError
from ....schemas.runs import Run
from ..store import LEDGER_VERSION, PastRuns, check_ledger_version
from .cleanup import refresh
from .client import WRITE_PATIENCE_S, Cluster, Json, NoSuchIndexError
from .lease import Lease
from .pointer import control_index, pack, unpack, write_alias
from .snapshot import multi_search

_RUNS_AT_A_TIME = 1_000
_PROGRESS_EVERY_S = 1.0


class ClusterLedger:
    """Implements `Ledger` in the control index."""

    def __init__(self, cluster: Cluster, lease: Lease) -> None:
        self._cluster, self._lease = cluster, lease
        self.name: str = control_index(cluster)
        self._noted_at = 0.0

    def read(self, has_lock: bool) -> PastRuns:
        """Read every run. One that has not ended was killed, unless a writer has the lease."""
        was_writing = not has_lock and self._lease.is_taken()
        if has_lock:
            refresh(self._cluster, self.name)
        try:
            stored = self._documents()
        except NoSuchIndexError:
            return PastRuns([], None, [])
        runs = list(map(_run_of, _standing(stored)))
        # An ended run sorts after the note of its start.
        if not stored or stored[-1]["ended"]:
            return PastRuns(runs, None, [])
        unfinished = _run_of(stored[-1])
        if was_writing or (not has_lock and self._lease.is_taken()):
            unfinished.outcome = "running"
        else:
            unfinished.outcome = "interrupted"
            unfinished.error = "It was killed; its figures are those it last saved."
        return PastRuns(runs, unfinished, [])

    def _documents(self) -> list[Json]:
        stored: list[Json] = []
        body: Json = {"query": {"exists": {"field": "run"}}, "sort": ["run", "ended"]}
        while True:
            page = {**body, "size": _RUNS_AT_A_TIME}
            hits = multi_search(self._cluster, {"index": self.name}, [page])[0]["hits"]["hits"]
            stored += [hit["_source"] for hit in hits]
            if len(hits) < _RUNS_AT_A_TIME:
                return stored
            body["search_after"] = hits[-1]["sort"]

    def note_start(self, run: Run) -> None:
        """Write the note of the run under way."""
        self._lease.update()  # a writer that has lost the lease must not use its successor's number
        self._write(run, WRITE_PATIENCE_S)

    def note_progress(self, run: Run) -> None:
        """Write that note again, about once a second."""
        if time.monotonic() - self._noted_at >= _PROGRESS_EVERY_S:
            with suppress(MuluError):
                self._write(run, patience_s=0)

    def append(self, run: Run, previous: Run | None) -> None:
        """Add the run, unless a writer that took over has already recorded it as interrupted."""
        self._end(run, first=run.id, replaced=[])

    def replace_last(self, count: int, run: Run) -> None:
        """Add the run, with the number of the first one that it stands for, and delete those."""
        stored = self._documents()
        first = _standing(stored)[-count]["first"]
        self._end(run, first, [each["run"] for each in stored if first <= each["run"] < run.id])

    def _end(self, run: Run, first: int, replaced: list[int]) -> None:
        if not self._lease.is_ours():
            return
        self._write(run, WRITE_PATIENCE_S, first)
        for name in [f"started-{run.id}", *(f"ended-{number}" for number in replaced)]:
            path = f"/{self.name}/_doc/{name}"
            self._cluster.request("DELETE", path, allow=[404], patience_s=WRITE_PATIENCE_S)

    def amend(self, runs: list[Run]) -> None:
        """Update each run's document."""
        for run in runs:
            path = f"/{write_alias(self.name)}/_update/ended-{run.id}?refresh=true"
            body = {"doc": {"entry": pack(run.to_dict())}}
            self._cluster.request("POST", path, body, allow=[404], patience_s=WRITE_PATIENCE_S)

    def repair(self) -> None:
        """Do nothing: a cluster stores a document whole or not at all."""

    def _write(self, run: Run, patience_s: float, first: int | None = None) -> None:
        """Write the note of a run or, with the `first` run that it stands for, its final entry."""
        self._noted_at, ended = time.monotonic(), first is not None
        target = f"_create/ended-{run.id}" if ended else f"_doc/started-{run.id}"
        path = f"/{write_alias(self.name)}/{target}?require_alias=true&refresh=true"
        body = {"run": run.id, "ended": ended, "first": first, "entry": pack(run.to_dict())}
        body["v"] = LEDGER_VERSION
        self._cluster.request("PUT", path, body, allow=[409], patience_s=patience_s)


def _run_of(document: Json) -> Run:
    check_ledger_version(document.get("v", 2))  # format 2 wrote no version
    return Run.from_dict(unpack(document["entry"]))


def _standing(stored: list[Json]) -> list[Json]:
    """Return the ended runs, without those that a later entry stands for."""
    kept: list[Json] = []
    for each in stored:
        if each["ended"]:
            while kept and kept[-1]["run"] >= each["first"]:
                kept.pop()
            kept.append(each)
    return kept
