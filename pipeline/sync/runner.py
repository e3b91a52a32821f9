"""Running jobs: in this process if they are few, and otherwise in worker processes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from ...schemas.settings import IndexAnalysis
from ..index.store import IndexWriter, StoredIndex, StoredRecords
from .jobs import Finished, Job, Results, batches
from .meter import Meter

Progress = Callable[[int, int], None]

# Below this much text, starting workers costs more than they save.
_WORKERS_FROM_BYTES = 1_500_000
# Below this much, looking words up costs less than loading the Chinese dictionary.
_DICTIONARY_FROM_BYTES = 30_000


@dataclass(eq=False)
class JobRunner:
    """Runs jobs under one set of analysis settings. `writer` is None in a dry run."""

    index: StoredIndex
    writer: IndexWriter | None
    analysis: IndexAnalysis
    meter: Meter

    def run(self, jobs: list[Job], progress: Progress | None = None) -> Results:
        """Run the jobs, have the writer include their documents, and add their cost to the run."""
        results: Results = {}
        if not jobs:
            return results
        wanted = [job for job in (*jobs, *(j.twin for j in jobs)) if job and job.action != "read"]
        stored = self.index.records({(j.source, j.file) for j in wanted}) if wanted else None
        size = sum(job.weight for job in jobs)
        # Copies of a page have one size, and so meet the same warm caches. Twins come together.
        jobs = sorted(jobs, key=lambda j: (j.source, -(o := j.twin or j).size, o.file, o is not j))
        if size >= _WORKERS_FROM_BYTES and len(jobs) > 1:
            from .workers import run_in_workers

            finished = run_in_workers(jobs, self.analysis, stored, self.writer, self.meter)
        else:
            finished = self._run_here(jobs, stored, size < _DICTIONARY_FROM_BYTES)
        done = 0
        with closing(finished):
            for job, result in finished:
                of_source = results.setdefault(job.source, {})
                is_new, of_source[job.file] = job.file not in of_source, result
                done += is_new  # a dead worker's jobs are done twice
                if is_new and job.action == "read" and not job.may_shrink:
                    self.meter.cost.files_analyzed += bool(result.entry.hash)
                if job.action == "read":
                    self.meter.cost.bytes_read += result.entry.size
                if is_new and progress:
                    progress(done, len(jobs))
        return results

    def _run_here(self, jobs: list[Job], stored: StoredRecords | None, little: bool) -> Finished:
        from .analyze import FileAnalyzer

        part = self.writer.new_part() if self.writer else None
        analyzer = FileAnalyzer(self.analysis, stored, part, little)
        for batch in batches(jobs):
            yield from zip(batch, analyzer.run(batch), strict=True)
        if self.writer and part:
            part.finish()
            self.writer.include(part)
