"""A job's file or live listing, from bytes to records."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from ...schemas.errors import InputError
from ...schemas.record import Record, content_hash
from ..files.steps import Steps, at_once
from ..formats.page import page_record
from ..formats.table import Extracted
from ..index.store import FileEntry, record_hash
from ..sources.git import is_content_of
from ..sources.local import read_file
from ..sources.paths import tidy_path
from ..sources.reader import record_steps
from .jobs import AnalyzedFile, Job, TextCache, reading_settings
from .scope import translation_key

if TYPE_CHECKING:
    from .extraction import Extractor

FileRecords = tuple[AnalyzedFile, list[Record]]


class JobReader:
    """Gives the records of a job's file or live listing. Close it after use."""

    def __init__(self, cache: TextCache | None) -> None:
        """`cache` may be None if no job reads a document."""
        self._cache = cache
        self._extractor: Extractor | None = None

    @property
    def peak_bytes(self) -> int:
        """The most memory that the process which extracts documents has used."""
        return self._extractor.peak_bytes if self._extractor else 0

    def read(self, job: Job) -> FileRecords:
        """Parse the job's file, or its live listing."""
        return at_once(self.steps(job))

    def steps(self, job: Job) -> Steps[FileRecords]:
        """Do as `read` does, in steps."""
        content, signature, path = job.content, None, tidy_path(job.file)
        records: list[Record] = []
        problems: list[str] = []
        extracted, is_valid, is_new = None, True, False
        try:
            if content is None:
                content, signature = read_file(job.location, job.kind, job.is_document)
                yield
            file_hash = content_hash(content)
            if job.is_document:
                outcome, is_new = self._start_extractor().outcome(
                    path, content, file_hash, job.encoding
                )
                problems, is_whole, markdown, page_starts, properties = outcome
                extracted = Extracted(markdown, page_starts, properties) if markdown else None
                is_valid = is_whole or bool(markdown)
        except InputError as error:
            return AnalyzedFile.failure(str(error)), []
        yield
        try:
            if not job.is_document:
                steps = record_steps(job.source, job.kind, path, content, job.encoding, job.app)
                records, problems = yield from steps
            elif extracted:
                records = [page_record(job.source, path, extracted, problems.append, job.app)]
        except InputError as error:
            problems, is_valid = [str(error)], False
        yield
        for record in records:
            record.file, record.file_hash = job.file, file_hash
            record.target = job.target
            record.updated = record.updated or iso_time(_changed_ns(job, content))
        entry = FileEntry(
            hash=file_hash,
            size=len(content),
            record_hashes=dict(map(record_hash, records)),
            problems=problems,
            confirmed=is_valid,
            translation_key=translation_key(job.file),
            read_as=reading_settings(
                job.kind, job.encoding, job.target, job.file, job.is_document, job.app
            ),
            validators=job.validators if is_valid else None,
        )
        return AnalyzedFile(entry, signature, extracted=int(is_new)), records

    def close(self) -> None:
        """End the process that extracts documents, if there is one."""
        if self._extractor:
            self._extractor.close()

    def _start_extractor(self) -> "Extractor":
        from .extraction import Extractor

        assert self._cache
        self._extractor = self._extractor or Extractor(self._cache)
        return self._extractor


def _changed_ns(job: Job, content: bytes) -> int | None:
    """Return the time of a file's last commit or, if it has changed since, the file's own."""
    if job.last_commit and is_content_of(job.last_commit[0], content):
        return job.last_commit[1] * 10**9
    return job.modified_ns


def iso_time(nanoseconds: int | None) -> str | None:
    """Return a file's time in UTC, or None if it has none that is a date."""
    return None if nanoseconds is None else _iso_second(nanoseconds // 10**9)


@lru_cache(maxsize=256)  # a clone or a copy writes many files each second
def _iso_second(seconds: int) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
    return None
