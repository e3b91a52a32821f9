"""The first sync after `[engine]` changes, which reads the old engine and writes the new one.

Sources that can be read are read again. The old index is only for the records of absent ones, and
it is left as it is, though a rebuild erases a local one. `engine.json` names the cluster that this
folder last synced with, if any.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path

from ...schemas.errors import IndexMissingError, MuluError
from ...schemas.runs import Problem
from ...schemas.settings import EngineSettings
from ..files.checksums import replace_file, with_checksum
from .store import IndexWriter, InSource, Store, StoredIndex, StoredRecords


class CarriedIndex(StoredIndex):
    """The old engine's records, with the new engine's writer."""

    def __init__(self, old: StoredIndex, new: StoredIndex) -> None:
        super().__init__(files=old.files, older=old.older, damage=new.damage)
        self._old, self._new = old, new
        self.refusal = IndexMissingError(
            "[engine] has changed, and the new engine has not been filled. Run `mulu sync`."
        )

    def records(self, files: Collection[InSource]) -> StoredRecords:
        """Read from the old engine."""
        return self._old.records(files)

    def repair(self) -> list[str]:
        """Repair the new engine only."""
        return self._new.repair()

    def writer(self, run: int, from_scratch: bool) -> AbstractContextManager[IndexWriter]:
        """Write to the new engine."""
        return self._new.writer(run, from_scratch=True)


class Handover:
    """Implements `Store` as the new engine's, until a run has ended there."""

    def __init__(
        self, open_old: Callable[[], Store], new: Store, engine: EngineSettings | None, note: Path
    ) -> None:
        """`engine` is the new store's cluster, if any, and `note` the file that is to name it.

        The old store is opened only when it is read, since even that may fail.
        """
        self._open_old, self._new, self._engine, self._note = open_old, new, engine, note
        self.ledger = self._new.ledger
        self._problems: list[Problem] = []
        self._is_carrying = False

    @contextmanager
    def lock(self, wait_s: float) -> Iterator[None]:
        """Take the new engine's lock. After a run that went well, note that engine as the last."""
        with self._new.lock(wait_s):
            before = self.last_run_id()
            yield
            if self._is_carrying and self.last_run_id() == before:
                return
            if self._engine:
                replace_file(self._note, with_checksum(asdict(self._engine)))
            else:
                self._note.unlink(missing_ok=True)

    def remove_leftovers(self, with_parts: bool = False) -> list[Problem]:
        """Tidy the new engine, and say if the old one could not be read."""
        return self._new.remove_leftovers(with_parts) + self._problems

    def last_run_id(self) -> int:
        """Ask the new engine."""
        return self._new.last_run_id()

    def examine(
        self,
        thorough: bool,
        had_index: bool = False,
        prefixes: Sequence[InSource] | None = None,
        salvage: bool = False,
    ) -> StoredIndex:
        """Return the old engine's records, unless a cluster already has an index.

        Another machine may have filled a cluster. A local index can only be one from before.
        """
        new = self._new.examine(thorough, had_index, prefixes, salvage)
        if (new.exists and self._engine) or self._problems:
            return new
        try:
            old = self._open_old().examine(True, False, prefixes, salvage)
        except (MuluError, OSError) as error:
            message = f"no records were carried over from the engine used before. {error}"
            self._problems = [Problem("[engine]", message.rstrip("."))]
            return new
        self._is_carrying = old.exists
        return CarriedIndex(old, new) if old.exists else new
