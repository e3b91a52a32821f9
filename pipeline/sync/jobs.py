"""The unit of a sync's work: one file to turn into documents, and what came of it."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Literal

from ...schemas.quick_classes import NamedTuple
from ..formats import table
from ..index.store import FileEntry

FILE_OVERHEAD_BYTES = 1_000
# Most of a document is pictures, fonts and markup.
_DOCUMENT_BYTES_FOR_ONE_OF_TEXT = 10
BATCH_BYTES = 200_000
# In the state folder. See `extraction`.
EXTRACTED = "extracted"


class TextCache(NamedTuple):
    """Where the text of documents is stored. A dry run only reads it."""

    folder: Path
    is_writable: bool


class Job(NamedTuple):
    """One file to analyze. It is sent to a worker process."""

    source: str
    file: str
    # What the file table has for it now.
    known: FileEntry
    # Read its bytes, copy its stored records as they are, or parse their stored text again.
    action: Literal["read", "copy", "reparse"]
    kind: str = ""
    encoding: str | None = None
    location: str = ""
    size: int = 0
    modified_ns: int | None = None
    # Its real path, if it is reached through a symlink.
    target: str = ""
    # A live source's listing, in place of a file to read.
    content: bytes | None = None
    validators: dict[str, str] | None = None
    # For a Chinese page, how to get the page that it translates.
    original_page: "Job | None" = None
    # Unless this is set, a file that has lost records is not written: the guards decide first.
    may_shrink: bool = False
    # Set if a killed run has analyzed the file as it is now.
    saved: "SavedDocuments | None" = None
    # Whether its text must be extracted, as that of a PDF must.
    is_document: bool = False
    # The note app that its folder shows.
    app: str = ""
    # If it is in git: the id of its content at its last commit, and that commit's time in seconds.
    last_commit: tuple[str, int] | None = None

    @property
    def weight(self) -> int:
        """How much work it is, in bytes of text."""
        if self.is_document and not self.file.lower().endswith(".txt"):
            return self.size // _DOCUMENT_BYTES_FOR_ONE_OF_TEXT + FILE_OVERHEAD_BYTES
        return self.size + FILE_OVERHEAD_BYTES


class AnalyzedFile(NamedTuple):
    """The result of a job. Its documents went straight to the index."""

    # If it is not `confirmed`, the file gave no records and its last good ones are to be kept.
    entry: FileEntry
    signature: str | None = None
    written: bool = False
    # The hash of the file that the page was paired with, if any.
    original_hash: str = ""
    # Whether a killed run did the work.
    resumed: bool = False
    # How many documents had to be extracted for it.
    extracted: int = 0

    @classmethod
    def failure(cls, cause: str) -> "AnalyzedFile":
        """Return the result for a file that must be tried again by the next sync."""
        return cls(FileEntry("", 0, {}, [cause], confirmed=False))


class SavedDocuments(NamedTuple):
    """A job's result, and where a `journal` has its documents: the file, batch and place."""

    result: AnalyzedFile
    path: str
    offset: int
    place: int


# By source and file.
Results = dict[str, dict[str, AnalyzedFile]]
Finished = Generator[tuple[Job, AnalyzedFile], None, None]


def batches(jobs: list[Job]) -> Iterator[list[Job]]:
    """Cut jobs into runs of about equal weight. A page stays with the original before it."""
    batch: list[Job] = []
    weight = 0
    for job in jobs:
        if weight >= BATCH_BYTES and not job.original_page:
            yield batch
            batch, weight = [], 0
        batch.append(job)
        weight += job.weight
    if batch:
        yield batch


def stored_job(source: str, file: str, entry: FileEntry, reparse: bool = False) -> Job:
    """Return a job that needs no source, only the file's stored records."""
    return Job(source, file, entry, "reparse" if reparse else "copy", size=entry.size)


def reading_settings(
    kind: str,
    encoding: str | None,
    target: str = "",
    file: str | None = None,
    documents: bool = False,
    app: str = "",
) -> str:
    """Return a file's `read_as`: the settings under which the same bytes give other records.

    With no `file`, return those of its whole source. Markdown's first version goes unnamed.
    """
    settings = f"{kind} {encoding}" if encoding else kind
    if kind == "wiki":
        for each in (
            table.formats_of(documents) if file is None else [table.format_of(file, documents)]
        ):
            settings += (
                f" {each.name}/{each.version}" if each.version > 1 or each.is_document else ""
            )
        settings += f" of {app}" if app else ""
    return f"{settings} -> {target}" if target else settings


def link_target(entry: FileEntry) -> str:
    """Return the real path of a file that was read through a symlink, and else nothing."""
    return entry.read_as.partition(" -> ")[2]
