"""The analyze stage for one file: bytes to records, and records to documents in the index.

This runs in a worker process, or in the main one when there is little to do.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...analyzers.analyzer import Analyzer
from ...analyzers.chinese import load_cut
from ...analyzers.query_segmenter import load_query_cut
from ...schemas.errors import InputError, MuluError
from ...schemas.record import PageDetail, Record, content_hash
from ...schemas.settings import IndexAnalysis
from ..formats.page import extracted_from, page_record
from ..formats.table import Extracted
from ..index.documents import Document, to_document
from ..index.store import FileEntry, PartWriter, StoredRecords, record_hash
from ..sources.git import is_content_of
from ..sources.local import read_file
from ..sources.paths import tidy_path
from ..sources.reader import read_records
from .jobs import AnalyzedFile, Job, TextCache, reading_settings
from .journal import Journal, read_documents
from .learn_glossary import Learner

if TYPE_CHECKING:
    from .extraction import Extractor

_SOURCE_KINDS = {"agent": "cards", "tool": "tools"}
# A file's records, its problems, and whether it was valid.
_Read = tuple[list[Record], list[str], bool]


class _File(NamedTuple):
    """One file on its way through the steps."""

    result: AnalyzedFile
    records: Sequence[Record] = ()
    original_page: Record | None = None
    documents: Sequence[Document] = ()
    has_failed: bool = False


def _or_failure(step: Callable[..., _File], *arguments: object) -> _File:
    """Take a step for one file, and turn what goes wrong with that file into its result."""
    try:
        return step(*arguments)
    except (MuluError, ImportError, KeyboardInterrupt, SystemExit):
        raise  # a fault of the installation, not of this file
    except MemoryError:
        cause = "there is too little memory to read it; split it"
    except BaseException as error:  # a parser's panic is not an Exception
        cause = f"it could not be analyzed ({error!r:.200}); report this, and `exclude` it"
    return _File(AnalyzedFile.failure(cause), has_failed=True)


def _resumed(job: Job) -> _File | None:
    """Return the file as a killed run analyzed it, if a journal still has its documents."""
    if job.saved and (saved := read_documents(job.saved)) is not None:
        return _File(job.saved.result, documents=list(map(Document._make, saved)))
    return None


class JobReader:
    """Gives the records of a job's file or live listing. Close it after use."""

    def __init__(self, cache: TextCache | None) -> None:
        """`cache` may be None if no job reads a document."""
        self._cache = cache
        self._extractor: Extractor | None = None
        # How many documents it has had extracted.
        self.extracted = 0

    @property
    def peak_bytes(self) -> int:
        """The most memory that the process which extracts documents has used."""
        return self._extractor.peak_bytes if self._extractor else 0

    def read(self, job: Job) -> tuple[AnalyzedFile, list[Record]]:
        """Parse the job's file, or its live listing."""
        content, signature, path = job.content, None, tidy_path(job.file)
        try:
            if content is None:
                content, signature = read_file(job.location, job.kind, job.is_document)
            file_hash = content_hash(content)
            if job.is_document:
                records, problems, is_valid = self._read_document(job, path, content, file_hash)
            else:
                records, problems, is_valid = _read_text(job, path, content)
        except InputError as error:
            return AnalyzedFile.failure(str(error)), []
        for record in records:
            record.file, record.file_hash = job.file, file_hash
            record.target = job.target
            record.updated = record.updated or _iso_time(_changed_ns(job, content))
        entry = FileEntry(
            hash=file_hash,
            size=len(content),
            record_hashes=dict(map(record_hash, records)),
            problems=problems,
            confirmed=is_valid,
            read_as=reading_settings(
                job.kind, job.encoding, job.target, job.file, job.is_document, job.app
            ),
            validators=job.validators if is_valid else None,
        )
        return AnalyzedFile(entry, signature), records

    def close(self) -> None:
        """End the process that extracts documents, if there is one."""
        if self._extractor:
            self._extractor.close()

    def _read_document(self, job: Job, path: str, content: bytes, file_hash: str) -> _Read:
        from .extraction import Extractor

        assert self._cache
        self._extractor = self._extractor or Extractor(self._cache)
        outcome, is_new = self._extractor.outcome(path, content, file_hash, job.encoding)
        self.extracted += is_new
        problems, is_whole, markdown, page_starts, properties = outcome
        if not markdown:
            return [], problems, is_whole
        extracted = Extracted(markdown, page_starts, properties)
        return [page_record(job.source, path, extracted, problems.append)], problems, True


def _read_text(job: Job, path: str, content: bytes) -> _Read:
    try:
        return *read_records(job.source, job.kind, path, content, job.encoding, job.app), True
    except InputError as error:
        return [], [str(error)], False


class FileAnalyzer:
    """Runs jobs, and writes their documents to one part of the index."""

    def __init__(
        self,
        analysis: IndexAnalysis,
        stored: StoredRecords | None,
        run_key: str | None,
        cache: TextCache | None,
        part: PartWriter | None,
        little_text: bool = False,
    ) -> None:
        """`part` is None in a dry run, and gets a journal if there is a `run_key`.

        `little_text` spares loading the whole dictionary.
        """
        load = load_query_cut if little_text else load_cut
        self._analyzer = Analyzer(lambda: load(analysis.segmenter, analysis.user_words))
        self._learner = Learner(self._analyzer)
        self._max_signals = analysis.max_signals
        self._stored, self._part, self.reader = stored, part, JobReader(cache)
        self._journal = Journal(part.folder, run_key) if part and part.folder and run_key else None
        # The last page that was parsed for a job with no original. The next jobs may translate it.
        self._original: tuple[Job, Record | None] | None = None

    def run(self, jobs: list[Job]) -> list[AnalyzedFile]:
        """Analyze and write some files. What is wrong with a file is reported, never raised.

        Each step is done for all the files before the next. That keeps its code in the processor's
        cache, and wakes the engine's thread once rather than for every file.
        """
        parsed = [_resumed(job) or _or_failure(self._parse, job) for job in jobs]
        analyzed = [_or_failure(self._analyze, *pair) for pair in zip(jobs, parsed, strict=True)]
        documents = [document for file in analyzed for document in file.documents]
        if self._part and documents:
            self._part.add(documents)
        if self._journal and documents:
            pairs = zip(jobs, analyzed, strict=True)
            self._journal.add([(job, file.result, file.documents) for job, file in pairs])
        return [file.result for file in analyzed]

    def finish(self) -> None:
        """Make the part ready to be included."""
        self.reader.close()
        if self._part:
            self._part.finish()
        if self._journal:
            self._journal.finish()

    def _parse(self, job: Job) -> _File:
        """Get the records of the job's file, and that of its original."""
        before = self.reader.extracted
        result, records = self._records(job)
        original = (
            self._original_record(job.original_page) if job.original_page and records else None
        )
        if records and not job.original_page:
            self._original = job, records[0]
        if extracted := self.reader.extracted - before:
            result = result._replace(extracted=extracted)
        return _File(result, records, original)

    def _records(self, job: Job) -> tuple[AnalyzedFile, list[Record]]:
        return self.reader.read(job) if job.action == "read" else self._load(job)

    def _analyze(self, job: Job, file: _File) -> _File:
        """Make a parsed file's documents, unless it is not to be written."""
        if file.has_failed or file.result.resumed:
            return file
        for record in file.records if job.action in ("read", "reparse") else ():
            self._learner.learn(record, file.original_page)
        documents = list(map(self._document, file.records))
        if job.action == "read":
            entry = file.result.entry
            shrinks = job.known.record_hashes.keys() - entry.record_hashes.keys()
            if not entry.confirmed or (shrinks and not job.may_shrink):
                return file
        original_hash = file.original_page.file_hash if file.original_page else ""
        return _File(
            file.result._replace(written=True, original_hash=original_hash), documents=documents
        )

    def _load(self, job: Job) -> tuple[AnalyzedFile, list[Record]]:
        """Take the job's records from the index. The entry names those that were found."""
        assert self._stored
        # Damage can bring back an older version of a record, which has another digest.
        wanted, found = job.known.record_hashes.items(), self._stored.of_file(job.source, job.file)
        records = list({r.id: r for r in found if record_hash(r) in wanted}.values())
        if job.action == "reparse":
            records = [_parse_again(record, job) for record in records]
        entry = job.known._replace(record_hashes=dict(map(record_hash, records)))
        return AnalyzedFile(entry), records

    def _original_record(self, original: Job) -> Record | None:
        if not self._original or self._original[0] != original:
            _, records = self._records(original)
            self._original = original, records[0] if records else None
        return self._original[1]

    def _document(self, record: Record) -> Document:
        return to_document(record, self._analyzer, self._max_signals)


def _parse_again(stored: Record, job: Job) -> Record:
    """Parse a record's stored text with today's parsers. No format extracts anything.

    The id and the digest are kept, because policies, approvals and vectors refer to them.
    """
    if stored.kind == "page":
        assert isinstance(stored.detail, PageDetail)
        extracted, app = extracted_from(stored), stored.detail.app
        record = page_record(stored.source, stored.path, extracted, lambda _: None, app)
    else:
        record = _parse_json_again(stored)
    record.id, record.digest = stored.id, stored.digest
    record.file, record.file_hash = stored.file, stored.file_hash
    record.updated = record.updated or stored.updated or _iso_time(job.modified_ns)
    record.target = job.target or stored.target
    return record


def _parse_json_again(stored: Record) -> Record:
    """Parse a card's or a tool's stored JSON. If today's reader refuses it, it stays as it is."""
    text = stored.text
    if stored.kind == "tool":  # its JSON does not name its server, which ends its summary
        server = stored.summary.rpartition(" \n")[2]
        text = f'{{"server_name":{json.dumps(server)},"tools":[{text}]}}'
    with suppress(InputError):
        content = text.encode(errors="replace")
        records, _ = read_records(stored.source, _SOURCE_KINDS[stored.kind], stored.path, content)
        if len(records) == 1:
            return records[0]
    return stored


def _changed_ns(job: Job, content: bytes) -> int | None:
    """Return the time of a file's last commit or, if it has changed since, the file's own."""
    if job.last_commit and is_content_of(job.last_commit[0], content):
        return job.last_commit[1] * 10**9
    return job.modified_ns


def _iso_time(nanoseconds: int | None) -> str | None:
    """Return a file's time in UTC, or None if it has none that is a date."""
    return None if nanoseconds is None else _iso_second(nanoseconds // 10**9)


@lru_cache(maxsize=256)  # a clone or a copy writes many files each second
def _iso_second(seconds: int) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
    return None
