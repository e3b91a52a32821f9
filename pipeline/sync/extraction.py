"""Getting a document's text once for each content: from `.mulu/extracted/`, or from `extractor`.

A file there is named after the hash of the document's bytes and its format's version. It holds an
`Outcome` as JSON, compressed by zlib, whose checksum shows damage. A failure is stored too, so
that it is not tried again.
"""

import fcntl
import json
import os
import signal
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ...schemas.errors import InputError, MuluError
from ...schemas.record import digest_of
from ...schemas.runs import Problem
from ...schemas.settings import Settings
from ..files.processes import PIPE_ERRORS, PipedProcess
from ..formats.table import format_of, is_document_file
from ..index.store import FileTable
from .jobs import TextCache

TOO_MUCH_MEMORY = "reading it takes too much memory; split or `exclude` it"
# The sync has a process for each core already.
_ONE_THREAD = {"RAYON_NUM_THREADS": "1"}


class Limits(NamedTuple):
    """What one document may use. docs/documents.md lists these."""

    cpu_s: float = 300
    memory_bytes: int = 4 * 2**30


LIMITS = Limits()


class Outcome(NamedTuple):
    """What came of extracting one content. It has no `markdown` if that failed."""

    problems: list[str]
    # False if the file may be damaged, so that its last good text is to be kept.
    is_whole: bool = False
    markdown: str = ""
    page_starts: list[int] = []
    properties: dict[str, str] = {}


class Extractor:
    """Gives the text of documents. Its process starts with the first one that is not stored."""

    def __init__(self, cache: TextCache) -> None:
        self._cache = cache
        self._process: PipedProcess | None = None
        # The most memory that its process has used.
        self.peak_bytes = 0

    def outcome(
        self, path: str, content: bytes, file_hash: str, encoding: str | None
    ) -> tuple[Outcome, bool]:
        """Return what a document gives, and whether it had to be extracted.

        Raises InputError if the process was killed from outside, which is worth another try.
        """
        with self._opened(_stored_name(path, file_hash, encoding)) as file:
            with suppress(OSError, ValueError, TypeError, zlib.error):
                if file:
                    return Outcome(*json.loads(zlib.decompress(file.read()))), False
            outcome = self._extract(path, content, encoding)
            if file and self._cache.is_writable:
                with suppress(OSError):  # without room, it is only extracted again
                    file.truncate(0)
                    file.write(zlib.compress(json.dumps(outcome, ensure_ascii=False).encode(), 1))
            return outcome, True

    def close(self) -> None:
        """End the process, if there is one."""
        if self._process:
            self._process.stop()
            self._process = None

    @contextmanager
    def _opened(self, name: str) -> Iterator[BinaryIO | None]:
        """Open and lock a stored outcome, so that a worker with a copy waits for the first."""
        folder, is_writable = self._cache
        with ExitStack() as stack:
            file = None
            with suppress(OSError):
                if is_writable:
                    folder.mkdir(exist_ok=True)
                file = stack.enter_context(open(folder / name, "a+b" if is_writable else "rb", 0))
                file.seek(0)
                fcntl.flock(file, fcntl.LOCK_EX if is_writable else fcntl.LOCK_SH)
            yield file

    def _extract(self, path: str, content: bytes, encoding: str | None) -> Outcome:
        if not self._process:
            self._process = PipedProcess(f"{__package__}.extractor", _ONE_THREAD)
            self._process.send(LIMITS)
        process = self._process
        try:
            process.send((path, content, encoding))
            answer, peak_bytes = process.receive()
        except PIPE_ERRORS:
            status = process.process.wait()
            self.close()
            return Outcome([_cause_of_death(status)])
        self.peak_bytes = max(self.peak_bytes, peak_bytes)
        if isinstance(answer, ImportError):
            raise MuluError(f"A library for documents cannot be loaded ({answer}). Reinstall mulu.")
        assert isinstance(answer, Outcome)
        if not answer.is_whole:
            self.close()  # so that what the failure left behind costs no other file
        return answer


def _cause_of_death(status: int) -> str:
    if -status in (signal.SIGPROF, signal.SIGALRM):
        return f"it takes too long to read (over {LIMITS.cpu_s:g} s); split or `exclude` it"
    if -status in (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP):
        return "reading it takes too much memory, or crashes the reader; split or `exclude` it"
    raise InputError(f"its reader was stopped (status {status}); the next sync tries again")


def _stored_name(path: str, file_hash: str, encoding: str | None) -> str:
    file_format = format_of(path, documents=True)
    how = f"-{digest_of(encoding)[:8]}" if encoding and file_format.is_text else ""
    return f"{file_hash}.{file_format.name}-{file_format.version}{how}"


def remove_unused(settings: Settings, folder: Path, table: FileTable) -> list[Problem]:
    """Delete the text of every content that no file in the whole table has."""
    used = {
        _stored_name(file, entry.hash, source.encoding)
        for name, source in settings.sources.items()
        for file, entry in table.get(name, {}).items()
        if source.documents and is_document_file(file)
    }
    try:
        for name in set(os.listdir(folder)) - used:
            os.unlink(folder / name)
        if not used:
            folder.rmdir()
    except OSError as error:
        message = f"the text of deleted documents cannot be removed ({error.strerror}). Delete it"
        return [Problem(f"{settings.state.name}/{folder.name}", message)]
    return []
