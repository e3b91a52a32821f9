"""Running jobs in worker processes, and redoing those of a worker that dies.

Each process writes its own part of the index. The workers are plain subprocesses, because a pool
from a library cannot promise three things. `multiprocessing` and `concurrent.futures` fork a
process that holds the lock, or run the caller's script again. `loky`'s workers outlive a killed
parent, one death breaks its whole pool, and it cannot ask each worker to finish its own part.
"""

import select
import time
from collections import Counter, deque
from itertools import cycle

from ...schemas.errors import MuluError
from ...schemas.settings import IndexAnalysis
from ..files.processes import HUGE_PAGES, PIPE_ERRORS, PipedProcess, usable_cores
from ..index.store import IndexWriter, InSource, PartWriter, StoredRecords
from .jobs import BATCH_BYTES, AnalyzedFile, Finished, Job, TextCache, batches
from .meter import Meter

_MAX_WORKERS = 8
_MAX_DEATHS = 10
_DEATHS_FOR_A_FILE = 3
# A part ends at this much text, which bounds its journal, but a run has only about so many parts.
_PART_BYTES = 64_000_000
_MOST_PARTS = 16
# For each file, finishing a part takes as long as analyzing this much text.
_FINISHING_BYTES_PER_FILE = 80
# The settings, the stored records, the journals' key and the cache, as `FileAnalyzer` takes them.
Setup = tuple[IndexAnalysis, StoredRecords | None, str | None, TextCache | None]


def worker_count() -> int:
    """Return how many workers a large sync starts."""
    return min(usable_cores(), _MAX_WORKERS)


def run_in_workers(
    jobs: list[Job],
    setup: Setup,
    writer: IndexWriter | None,
    meter: Meter,
    time_limit_s: float | None,
    started: list["Worker"],
) -> Finished:
    """Yield results as they come. A dead worker is replaced, and all its jobs are redone.

    With a likely time limit, parts end well within it, so that each attempt finishes some.
    Workers are taken out of `started` for as long as it has any.
    """
    began = time.monotonic()
    part_bytes = max(sum(job.weight for job in jobs) / _MOST_PARTS, _PART_BYTES)

    def is_due(worker: Worker) -> bool:
        """Tell whether the worker should finish its part, and give way to a new one."""
        if time_limit_s is not None and worker.done:
            # Parts grow as the run goes on, in case the limit is no longer there.
            part_s = max(time_limit_s / 3, (worker.began - began) / 2)
            return time.monotonic() - worker.began > part_s
        return worker.done_bytes > part_bytes

    waiting = deque(batches(jobs))
    workers: list[Worker] = []
    deaths: Counter[InSource | None] = Counter()
    try:
        while waiting or workers:
            while len(workers) < min(worker_count(), len(waiting)):
                part = writer.new_part() if writer else None
                workers.append(started.pop() if started else Worker(meter))
                workers[-1].begin(setup, part)
            # From both ends: neighbouring jobs are alike, so they share one worker's caches.
            for worker, take in zip(workers, cycle([waiting.popleft, waiting.pop])):
                if worker.batch is None:
                    ends = not waiting or is_due(worker) or _ends_early(worker, workers, waiting)
                    worker.give([] if ends else take())
            for worker in select.select(workers, [], [])[0]:
                try:
                    yield from worker.results()
                except PIPE_ERRORS:
                    meter.cost.workers_lost += 1
                    worker.retire()
                    workers.remove(worker)
                    yield from _requeue(worker, waiting, deaths)
                    continue
                if worker.has_finished:
                    worker.retire()
                    workers.remove(worker)
                    if writer and worker.part:
                        writer.include(worker.part)
    finally:
        for worker in workers:
            worker.stop()


def _ends_early(worker: "Worker", workers: list["Worker"], waiting: deque[list[Job]]) -> bool:
    """Tell whether the others can do all the rest while this one finishes its larger part."""
    others = [len(other.done) for other in workers if other is not worker and other.batch != []]
    lead = (len(worker.done) - max(others)) * _FINISHING_BYTES_PER_FILE if others else 0
    return len(waiting) * BATCH_BYTES <= lead * len(others)


class Worker(PipedProcess):
    """A worker process. It has one batch at a time, so neither side can block the other."""

    def __init__(self, meter: Meter) -> None:
        super().__init__(f"{__package__}.worker", HUGE_PAGES)
        self.part: PartWriter | None = None
        self._meter = meter
        self.batch: list[Job] | None = None
        self.done: list[Job] = []
        self.done_bytes, self.began = 0, time.monotonic()
        self.has_finished = False

    def begin(self, setup: Setup, part: PartWriter | None) -> None:
        """Send the settings, and the part to write."""
        self.part, self.began = part, time.monotonic()
        self.send((*setup, part))

    def retire(self) -> None:
        """End the process, while the run goes on."""
        self.stop()
        self._meter.worker_ended(self.process.pid)

    def give(self, batch: list[Job]) -> None:
        """Send jobs, or with none ask the worker to finish its part."""
        self.batch = batch
        self.send(batch)

    def results(self) -> list[tuple[Job, AnalyzedFile]]:
        """Return the results of the batch, or raise the error that the worker met."""
        answer, cpu_s, peak_bytes = self.receive()
        self._meter.worker_used(self.process.pid, cpu_s, peak_bytes)
        if isinstance(answer, Exception):
            raise answer
        batch, self.batch = self.batch or [], None
        self.done += batch
        self.done_bytes += sum(job.weight for job in batch)
        self.has_finished = not batch
        return list(zip(batch, answer, strict=True))


def _requeue(dead: Worker, waiting: deque[list[Job]], deaths: Counter[InSource | None]) -> Finished:
    """Queue a dead worker's jobs again, and give up on a file that keeps killing workers.

    The batch that it died on is split up and goes first, while a death undoes little.
    """
    suspects = dead.batch or []
    culprit = suspects[0] if len(suspects) == 1 and suspects[0].action == "read" else None
    deaths[key := (culprit.source, culprit.file) if culprit else None] += 1
    if deaths.total() >= _MAX_DEATHS:
        raise MuluError(
            f"Worker processes keep dying (exit status {dead.process.returncode}). The last good "
            "index is untouched. Check free memory and run `mulu sync` again."
        )
    waiting.extend(batches(dead.done))
    if culprit and deaths[key] >= _DEATHS_FOR_A_FILE:
        cause = "reading it keeps killing a worker; split or `exclude` it"
        yield culprit, AnalyzedFile.failure(cause)
    else:
        waiting.extendleft([job] for job in suspects)
