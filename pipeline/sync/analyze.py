"""The analyze stage for a batch of files: their records, to documents in the index.

This runs in a worker process, or in the main one when there is little to do.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ...analyzers.analyzer import Analyzer
from ...analyzers.chinese import load_cut
from ...analyzers.query_segmenter import load_query_cut
from ...schemas.errors import InputError, MuluError
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import PageDetail, Record
from ...schemas.settings import IndexAnalysis
from ..files.steps import Steps, step_by_step
from ..formats.page import extracted_from, page_record
from ..index.documents import Document, document_steps
from ..index.store import PartWriter, StoredRecords, record_hash
from ..sources.reader import read_records
from .job_reader import FileRecords, JobReader, iso_time
from .jobs import AnalyzedFile, Job, TextCache
from .journal import Journal, read_documents
from .learn_glossary import Learner, Page

_SOURCE_KINDS = {"agent": "cards", "tool": "tools"}
# A catalog may have a great many, and their terms take more memory than their documents.
_RECORDS_AT_ONCE = 200
# A file's result, and the documents to write.
_Analyzed = tuple[AnalyzedFile, Sequence[Document]]
_Result = TypeVar("_Result")


class _Parsed(NamedTuple):
    """A file that is still to be analyzed."""

    result: AnalyzedFile
    records: list[Record]


def _or_failure(steps: Steps[_Result]) -> Steps[_Result | _Analyzed]:
    """Take one file's steps, and turn what goes wrong with that file into its result."""
    try:
        return (yield from steps)
    except (MuluError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise  # a fault of the installation, or the end of the run
    except MemoryError:
        cause = "there is too little memory to read it; split it"
    except BaseException as error:  # a parser's panic is not an Exception
        cause = f"it could not be analyzed ({error!r:.200}); report this, and `exclude` it"
    return AnalyzedFile.failure(cause), ()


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
        # The last page that was read for a job with no original. The next jobs may translate it.
        self._original: tuple[Job, Page | None] | None = None

    def run(self, jobs: list[Job]) -> list[AnalyzedFile]:
        """Analyze and write some files. What is wrong with a file is reported, never raised."""
        parsed = step_by_step([_or_failure(self._parse(job)) for job in jobs])
        analyzed = step_by_step(list(map(_or_failure, map(self._analyze, jobs, parsed))))
        # All at once, which wakes the engine's thread once rather than for every file.
        documents = [document for _, of_file in analyzed for document in of_file]
        if self._part and documents:
            self._part.add(documents)
        if self._journal and documents:
            self._journal.add([(job, *file) for job, file in zip(jobs, analyzed, strict=True)])
        return [result for result, _ in analyzed]

    def finish(self, wait: bool = True) -> None:
        """Make the part ready to be included. `wait` is as for `PartWriter.finish`."""
        self.reader.close()
        if self._part:
            self._part.finish(wait or bool(self._journal))  # whose receipt needs the files
        if self._journal:
            self._journal.finish()

    def _parse(self, job: Job) -> Steps[_Parsed | _Analyzed]:
        """Get a file's records, or its documents if a killed run's journal still has them."""
        if job.saved and (saved := read_documents(job.saved)) is not None:
            return job.saved.result, list(map(Document._make, saved))
        if job.action == "read":
            return _Parsed(*(yield from self.reader.steps(job)))
        return _Parsed(*self._load(job))

    def _analyze(self, job: Job, file: _Parsed | _Analyzed) -> Steps[_Analyzed]:
        """Make a parsed file's documents, unless it is not to be written."""
        if not isinstance(file, _Parsed):
            return file
        result, records = file
        documents: list[Document] = []
        steps = partial(document_steps, analyzer=self._analyzer, max_signals=self._max_signals)
        original = None
        if len(records) == 1:
            body = self._analyzer.recent_terms(records[0].body)
            yield
            if records[0].kind == "page":
                original, extracted = self._learn(job, Page(records[0], body))
                if extracted:
                    result = result._replace(extracted=result.extracted + extracted)
            documents.append((yield from steps(records[0], body=body)))
        else:
            for start in range(0, len(records), _RECORDS_AT_ONCE):
                some = records[start : start + _RECORDS_AT_ONCE]
                documents += step_by_step(list(map(steps, some)))
        if job.action == "read":
            shrinks = job.known.record_hashes.keys() - result.entry.record_hashes.keys()
            if not result.entry.confirmed or (shrinks and not job.may_shrink):
                return result, ()
        original_hash = original.record.file_hash if original else ""
        return result._replace(written=True, original_hash=original_hash), documents

    def _load(self, job: Job) -> FileRecords:
        """Take the job's records from the index. The entry names those that were found."""
        assert self._stored
        # Damage can bring back an older version of a record, which has another digest.
        wanted, found = job.known.record_hashes.items(), self._stored.of_file(job.source, job.file)
        records = list({r.id: r for r in found if record_hash(r) in wanted}.values())
        if job.action == "reparse":
            records = [_parse_again(record, job) for record in records]
        entry = job.known._replace(record_hashes=dict(map(record_hash, records)))
        return AnalyzedFile(entry), records

    def _learn(self, job: Job, page: Page) -> tuple[Page | None, int]:
        """Note what a page teaches. Return its original, and how many documents that extracted."""
        original, extracted = None, 0
        if not (wanted := job.original_page):
            self._original = job, page
        elif self._original and self._original[0] == wanted:
            original = self._original[1]
        else:
            result, read = (self.reader.read if wanted.action == "read" else self._load)(wanted)
            original = Page(read[0], self._analyzer.recent_terms(read[0].body)) if read else None
            self._original, extracted = (wanted, original), result.extracted
        if job.action != "copy":
            self._learner.learn(page, original)
        return original, extracted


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
    record.updated = record.updated or stored.updated or iso_time(job.modified_ns)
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
