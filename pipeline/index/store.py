"""The write side of an engine: all that a sync asks of the place where the index is kept.

Besides the documents, an engine keeps the file table, the writer's lock and the ledger, because
the readers of a cluster share no disk. `engine.py` has the read side.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ...schemas.errors import IndexUnavailableError
from ...schemas.quick_classes import NamedTuple, dataclass
from ...schemas.record import Record, file_key
from ...schemas.runs import Problem, Run
from ...schemas.settings import IndexAnalysis
from .summary import IndexSummary

if TYPE_CHECKING:
    from .documents import Document

# Of a ledger's entries. A new key of `Run` needs no new version, since readers leave it out.
LEDGER_VERSION = 3


class FileEntry(NamedTuple):
    """What the index knows of one file, or of a live source's listing."""

    # Of the bytes last read, even if they were invalid. Empty if the file must be read again.
    hash: str
    size: int
    # For each record, the end of its id that follows the path, and the start of its digest.
    record_hashes: dict[str, str]
    problems: list[str]
    # False when the records are the last good ones, not those of the file as it was last seen.
    confirmed: bool = True
    # The path without its language. Entries are looked up by it, so translations come together.
    translation_key: str = ""
    # The settings that the bytes were read with.
    read_as: str = ""
    # For a live source: what makes the next request conditional.
    validators: dict[str, str] | None = None
    # Whether it has lost records that the guard against mass deletion keeps.
    kept_by_guard: bool = False
    # If it came as most of its source went, as with a wrong mount: a few of the files that went.
    displaced: list[str] | None = None


NO_FILE = FileEntry("", 0, {}, [])
# By source, and then by the file's path as the disk spells it.
FileTable = dict[str, dict[str, FileEntry]]
# A source's name and a file's path, or the start of a translation key.
InSource = tuple[str, str]


def record_hash(record: Record) -> tuple[str, str]:
    """Return the record's item in its file's `record_hashes`."""
    _, mark, name = record.id.partition("#")
    return mark + name, record.digest[:12]


def add_to_table(table: FileTable, records: Iterable[Record]) -> None:
    """Enter stored records in a file table that may have lost their files' entries."""
    for record in records:
        files = table.setdefault(record.source, {})
        entry = files.setdefault(record.file, NO_FILE._replace(record_hashes={}))
        entry.record_hashes.update([record_hash(record)])


def files_lacking_records(table: FileTable, counts: dict[str, int]) -> set[InSource]:
    """Return the files whose records are not all there, given a count for each `FILE` term."""
    return {
        (source, file)
        for source, files in table.items()
        for file, entry in files.items()
        if counts.get(file_key(source, file), 0) != len(entry.record_hashes)
    }


class OlderFormat(NamedTuple):
    """The format of an earlier release. `older/upgrade.py` has each one."""

    number: int
    # Raises ValueError if the record is damaged.
    unpack_record: Callable[[bytes], Record]


class StoredRecords(Protocol):
    """The records that an index holds. It can be pickled, for a worker process."""

    def of_file(self, source: str, file: str) -> list[Record]:
        """Return the file's records. A damaged index may lack some, or add older versions."""


class PartWriter(Protocol):
    """One process's share of the new documents. It can be pickled until it is first used."""

    @property
    def folder(self) -> Path | None:
        """Where its files are, if a later run can take them over. The caller may add some."""

    def add(self, documents: Sequence["Document"]) -> None:
        """Write the documents. Raises WriteError."""

    def finish(self, wait: bool = True) -> None:
        """Make all that was added ready for `IndexWriter.include`. Raises WriteError.

        Without `wait`, the engine may go on until the commit, which then raises any error. That is
        only for a part that stayed in the writer's process.
        """


class IndexWriter(Protocol):
    """The next state of the index. Readers see none of it until `publish`, and then all of it."""

    @property
    def format(self) -> int:
        """The number of the format that it writes."""

    @property
    def left_parts(self) -> Sequence[Path]:
        """The folders of the parts that killed runs left."""

    def new_part(self) -> PartWriter:
        """Return a writer for documents. What it writes counts only once it is included."""

    def include(self, part: PartWriter) -> None:
        """Take in a part that some process has finished."""

    def adopt(self, folder: Path) -> bool:
        """Take in a left part, if possible. The caller has seen that it is finished and valid."""

    def remove(self, source: str, file: str) -> None:
        """Drop the records that the file had before this run."""

    def commit(
        self,
        old_entries: FileTable,
        new_entries: FileTable,
        analysis: IndexAnalysis,
        unconfirmed: dict[str, list[str]],
    ) -> None:
        """Store the new state for good, with `new_entries` in place of `old_entries`."""

    def publish(self) -> IndexSummary:
        """Make the committed state the one that readers see, and let go of the one before."""


@dataclass(eq=False, kw_only=True)
class StoredIndex(ABC):
    """The last good index as a run finds it, which may be damaged or not there at all."""

    exists: bool = False
    # None unless the next state can start from this one, or migrate it.
    summary: IndexSummary | None = None
    # Set if it is in an earlier format, so that its records are as that release read them.
    older: OlderFormat | None = None
    # What a lookup is told, if the index is missing or in another format.
    refusal: IndexUnavailableError | None = None
    files: FileTable = field(default_factory=dict)
    damage: list[Problem] = field(default_factory=list)
    parts_checked: int = 0
    # Despite damage, the next state can start from the records of all files but these.
    lost_files: set[InSource] = field(default_factory=set)

    @abstractmethod
    def records(self, files: Collection[InSource]) -> StoredRecords:
        """Return what can still be read of those files' records."""

    @abstractmethod
    def repair(self) -> list[str]:
        """Restore the files that need no source, and return their names. It needs the lock."""

    @abstractmethod
    def writer(self, run: int, from_scratch: bool) -> AbstractContextManager[IndexWriter]:
        """Start the next state, as this one or empty. Leaving without `publish` discards it."""


class PastRuns(NamedTuple):
    """What a ledger holds."""

    ended: list[Run]
    # A run that was started and never ended: it is under way, or it was killed.
    unfinished: Run | None
    damage: list[Problem]

    @property
    def every_run(self) -> list[Run]:
        """All of them, oldest first."""
        return self.ended + ([self.unfinished] if self.unfinished else [])


def check_ledger_version(version: int) -> None:
    """Refuse an entry whose keys may mean something else than they do today."""
    if version > LEDGER_VERSION:
        raise IndexUnavailableError("The ledger was written by a newer mulu. Upgrade mulu.")


class Ledger(Protocol):
    """The record of every run. Only the holder of the lock writes to it."""

    name: str

    def read(self, has_lock: bool) -> PastRuns:
        """Return the runs. With the lock, an unfinished run can only be a killed one."""

    def note_start(self, run: Run) -> None:
        """Record that the run is under way, so that a kill leaves a trace."""

    def note_progress(self, run: Run) -> None:
        """Update that note, if possible."""

    def append(self, run: Run, previous: Run | None) -> None:
        """Record that the run, which follows `previous`, has ended."""

    def replace_last(self, count: int, run: Run) -> None:
        """Record that the run has ended, in one entry that takes the place of the last ones."""

    def amend(self, runs: list[Run]) -> None:
        """Write ended runs again, each in place of the entry with its id."""

    def repair(self) -> None:
        """Set any damaged entries aside."""


class Store(Protocol):
    """Where one catalog's index is kept."""

    @property
    def ledger(self) -> Ledger:
        """The record of its runs."""

    def lock(self, wait_s: float) -> AbstractContextManager[None]:
        """Become the only writer. Raises BusyError if another one outlasts the wait."""

    def remove_leftovers(self, with_parts: bool = False) -> list[Problem]:
        """Delete what earlier runs left behind, and name what cannot be deleted.

        The parts that a run may take over stay, unless `with_parts` is set.
        """

    def last_run_id(self) -> int:
        """Return the latest run that committed an index, or 0. It does not depend on the ledger."""

    def examine(
        self,
        thorough: bool,
        had_index: bool = False,
        prefixes: Sequence[InSource] | None = None,
        salvage: bool = False,
    ) -> StoredIndex:
        """Look at the index and change nothing. This is safe beside a writer.

        `thorough` verifies every stored byte. With `had_index`, a missing index is damage.
        `prefixes` limits the file table to the translation keys that start with one of them, at a
        cost that follows their number. `salvage` finds `lost_files`, or makes a lost file table
        again from the records.
        """
