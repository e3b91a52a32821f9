"""Running jobs: in this process if they are few, and otherwise in worker processes."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import field
from itertools import chain
from typing import TYPE_CHECKING

from ...schemas.quick_classes import dataclass
from ...schemas.settings import IndexAnalysis
from ..index.store import IndexWriter, StoredIndex, StoredRecords
from .jobs import (
    BATCH_BYTES,
    FILE_OVERHEAD_BYTES,
    AnalyzedFile,
    Finished,
    Job,
    Results,
    TextCache,
    batches,
)
from .meter import Meter

if TYPE_CHECKING:
    from .workers import Worker

Progress = Callable[[int, int], None]

# Below this much text, starting workers costs more than they save.
_WORKERS_FROM_BYTES = 1_500_000
# Below this much, looking words up costs less than loading the Chinese dictionary.
_DICTIONARY_FROM_BYTES = 30_000


@contextmanager
def workers_for(files: int, meter: Meter) -> Iterator["list[Worker]"]:
    """Start workers if so many files will surely need them. They load while jobs are prepared."""
    started: list[Worker] = []
    try:
        if files * FILE_OVERHEAD_BYTES >= _WORKERS_FROM_BYTES:
            from . import workers

            started.extend(workers.Worker(meter) for _ in range(workers.worker_count()))
        yield started
    finally:
        for worker in started:
            worker.stop()


@dataclass(eq=False)
class JobRunner:
    """Runs jobs under one set of analysis settings. `writer` is None in a dry run."""

    index: StoredIndex
    writer: IndexWriter | None
    analysis: IndexAnalysis
    meter: Meter
    from_scratch: bool
    # See `recovery.likely_time_limit`.
    time_limit_s: float | None = None
    # It may be None if no job reads a document.
    text_cache: TextCache | None = None
    # Workers that were started early and have no jobs yet.
    started: "list[Worker]" = field(default_factory=list)
    # How many records the jobs so far have made from their files' bytes.
    records_analyzed: int = 0
    # How many of their files a killed run had done.
    files_resumed: int = 0

    def run(self, jobs: list[Job], progress: Progress | None = None) -> Results:
        """Run the jobs, have the writer include their documents, and add their cost to the run."""
        results: Results = {}
        if not jobs:
            return results
        key, adopted, left = self._resume(jobs)
        done, cost = 0, self.meter.cost
        with closing(self._start(left, key)) as finished:
            for job, result in chain(adopted, finished):
                of_source = results.setdefault(job.source, {})
                is_new, of_source[job.file] = job.file not in of_source, result
                done += is_new  # a dead worker's jobs are done twice
                cost.files_extracted += result.extracted
                if result.resumed:
                    self.files_resumed += is_new
                elif job.action == "read":
                    cost.files_analyzed += is_new and not job.may_shrink and bool(result.entry.hash)
                    cost.bytes_read += result.entry.size
                if is_new and progress:
                    progress(done, len(jobs))
        read = (results[job.source][job.file] for job in left if job.action == "read")
        self.records_analyzed += sum(
            len(each.entry.record_hashes) for each in read if each.written and not each.resumed
        )
        return results

    def _resume(
        self, jobs: list[Job]
    ) -> tuple[str | None, list[tuple[Job, AnalyzedFile]], list[Job]]:
        """Return the key of the run's journals, the jobs that killed runs finished, and the rest.

        The key is None if there is too little work to keep a journal.
        """
        writer = self.writer
        if not writer or sum(job.weight for job in jobs) <= BATCH_BYTES:
            return None, [], jobs
        from .resume import run_key, take_over

        key = run_key(self.index, writer.format, self.analysis, self.from_scratch)
        if not writer.left_parts:
            return key, [], jobs
        return key, *take_over(jobs, writer, key, self.meter.cost)

    def _start(self, jobs: list[Job], key: str | None) -> Finished:
        originals = [job.original_page for job in jobs if job.original_page]
        wanted = [job for job in jobs + originals if job.action != "read"]
        stored = self.index.records({(j.source, j.file) for j in wanted}) if wanted else None
        size = sum(job.weight for job in jobs)
        # Copies of a page have one size, and so meet the same warm caches. A page follows its
        # original.
        jobs = sorted(
            jobs, key=lambda j: (j.source, -(o := j.original_page or j).size, o.file, o is not j)
        )
        if size < _WORKERS_FROM_BYTES or len(jobs) <= 1:
            is_little = size < _DICTIONARY_FROM_BYTES and (
                sum(job.size for job in jobs) < _DICTIONARY_FROM_BYTES  # a zip may be all text
            )
            return self._run_here(jobs, stored, key, is_little)
        from .workers import run_in_workers

        setup = self.analysis, stored, key, self.text_cache
        return run_in_workers(jobs, setup, self.writer, self.meter, self.time_limit_s, self.started)

    def _run_here(
        self, jobs: list[Job], stored: StoredRecords | None, key: str | None, little: bool
    ) -> Finished:
        from .analyze import FileAnalyzer

        part = self.writer.new_part() if self.writer else None
        analyzer = FileAnalyzer(self.analysis, stored, key, self.text_cache, part, little)
        with closing(analyzer.reader):
            for batch in batches(jobs):
                yield from zip(batch, analyzer.run(batch), strict=True)
        analyzer.finish(wait=False)
        if peak_bytes := analyzer.reader.peak_bytes:
            self.meter.worker_used(0, 0, peak_bytes)  # its time counts as that of an ended child
        if self.writer and part:
            self.writer.include(part)
