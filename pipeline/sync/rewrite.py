"""Compaction and migration: writing an index afresh from its stored records, with no source."""

import os
from contextlib import suppress
from dataclasses import replace

from ...analyzers.version import analyzer_fingerprint
from ...schemas.errors import IndexDamagedError
from ...schemas.settings import Settings
from ..index.store import StoredIndex
from ..index.summary import IndexSummary
from ..sources.local import locate, size_and_times, target_of
from . import stat_cache
from .apply import with_key
from .jobs import Job, stored_job
from .original_pages import with_original_pages
from .recording import Recording
from .recovery import likely_time_limit
from .runner import JobRunner


def rewrite(settings: Settings, index: StoredIndex, recording: Recording) -> IndexSummary:
    """Publish a copy of an undamaged index, in today's format and without its replaced records."""
    assert index.summary
    analysis = index.summary.analysis
    if index.older:
        analysis = replace(analysis, analyzer=analyzer_fingerprint(), migrated=True)
    jobs = copy_jobs(settings, index, {name: list(files) for name, files in index.files.items()})
    with index.writer(recording.run.id, from_scratch=True) as writer:
        limit_s = likely_time_limit(recording.past)
        copies = JobRunner(index, writer, analysis, recording.meter, True, limit_s).run(jobs)
        for job in jobs:
            if copies[job.source][job.file].entry.record_hashes != job.known.record_hashes:
                raise IndexDamagedError(f"its copy of {job.source}:{job.file}", "cannot be read")
        table = {
            name: {file: with_key(file, entry) for file, entry in files.items()}
            for name, files in index.files.items()
        }
        writer.commit({}, table, analysis, index.summary.unconfirmed)
        return writer.publish()


def copy_jobs(settings: Settings, index: StoredIndex, files: dict[str, list[str]]) -> list[Job]:
    """Return the jobs that bring those files' stored records into a new index.

    Records of an earlier format are parsed again, and get their originals and their files' times.
    """
    cache = stat_cache.load(settings.state) if index.older else stat_cache.EMPTY
    every_job = []
    for name, wanted in files.items():
        known = index.files.get(name, {})
        with_records = {file for file in wanted if file in known and known[file].record_hashes}
        jobs = [stored_job(name, f, known[f], bool(index.older)) for f in sorted(with_records)]
        if index.older:
            jobs = [j._replace(modified_ns=_file_time(settings, cache, j)) for j in jobs]
            if (source := settings.sources.get(name)) and source.path:
                root = settings.resolve(source.path)
                jobs = [job._replace(target=target_of(root, job.file)) for job in jobs]
            if source and source.kind == "wiki":
                paired = with_original_pages(name, jobs, known)
                jobs = [job for job in paired if job.file in with_records]
        every_job += jobs
    return every_job


def _file_time(settings: Settings, cache: stat_cache.StatCache, job: Job) -> int | None:
    """Return the mtime that the file had when it was last read, or else the one that it has now."""
    cached = cache.of(job.source).signatures.get(job.file, "")
    if cached.endswith(f" {job.known.hash}"):
        return size_and_times(cached)[1]
    if (source := settings.sources.get(job.source)) and source.path:
        with suppress(OSError):
            return os.stat(locate(settings.resolve(source.path), job.file)).st_mtime_ns
    return None
