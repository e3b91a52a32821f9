"""The store in `.mulu/`: finding the last good generation, and whatever is wrong with it."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from ....schemas.errors import (
    IndexDamagedError,
    IndexMissingError,
    IndexOutdatedError,
    IndexUnavailableError,
)
from ....schemas.quick_classes import dataclass
from ....schemas.runs import Problem
from ...files.checksums import replace_file, verified_data
from ..lock import writer_lock
from ..store import IndexWriter, InSource, StoredIndex, StoredRecords
from . import file_table, generations
from .generations import MANIFEST, MANIFEST_COPY, POINTER, Generation
from .ledger import RUNNING, LedgerFile


@dataclass(eq=False)
class ExaminedGeneration(StoredIndex):
    """The last good generation, and what is wrong with it."""

    state: Path
    # Where the last good records are, whether or not they can be built on.
    folder: Path | None = None
    # What the next generation can start from: all of this one, or what is undamaged in it.
    generation: Generation | None = None

    def records(self, files: Collection[InSource]) -> StoredRecords:
        """Look records up in an undamaged generation, or gather them from a damaged one."""
        from .salvage import IndexedRecords, SalvagedRecords

        assert self.folder
        if self.generation and not self.damage:
            return IndexedRecords(self.folder, self.older)
        return SalvagedRecords(self.folder, files)

    def repair(self) -> list[str]:
        """Restore damaged files from parity, and the manifest or its copy from the other.

        Rewrite a lost pointer to name the newest finished generation, or none if none exists.
        """
        from .parity import restore

        folder, restored = self.folder, []
        if not folder:
            generations.publish_nothing(self.state)
            return []
        damaged = {problem.path.removeprefix(f"{folder.name}/") for problem in self.damage}
        with suppress(OSError, IndexUnavailableError):  # what is left is redone from the sources
            for name, other in ((MANIFEST, MANIFEST_COPY), (MANIFEST_COPY, MANIFEST)):
                if name in damaged:
                    generations.load_generation(folder, name=other)
                    replace_file(folder / name, (folder / other).read_bytes())
                    restored.append(name)
            generation = generations.load_generation(folder, to_migrate=True)
            restored += restore(generation, damaged)
            if POINTER in damaged:
                generations.publish(generation)
                restored.append(POINTER)
        return restored

    @contextmanager
    def writer(self, run: int, from_scratch: bool) -> Iterator[IndexWriter]:
        """Draft the next generation, and remove the draft unless it is committed.

        A run that is stopped leaves its parts. One that fails does not: they may fill the disk.
        """
        from .writer import GenerationWriter

        writer = GenerationWriter(self.state, None if from_scratch else self.generation, run)
        try:
            with closing(writer):
                yield writer
        except Exception:
            generations.remove_parts(self.state)
            raise


class TantivyStore:
    """Implements `Store` in one folder."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self.ledger = LedgerFile(state)

    def lock(self, wait_s: float) -> AbstractContextManager[None]:
        """Take `writer.lock`, making the folder if need be."""
        return writer_lock(self._state, wait_s)

    def remove_leftovers(self, with_parts: bool = False) -> list[Problem]:
        """Delete temporary files and unused generations."""
        if with_parts:
            generations.remove_parts(self._state)
        if (keep := self._generations_to_keep()) is not None:
            generations.remove_generations(self._state, keep)
        for path in self._state.glob("*.tmp"):
            generations.remove_temporary(path)
        message = "this leftover cannot be removed, perhaps because another user made it. Delete it"
        # A run's heartbeat keeps writing the one for `RUNNING`.
        left = sorted(path for path in self._state.glob("*.tmp") if path.stem != RUNNING)
        return [Problem(f"{self._state.name}/{path.name}", message) for path in left]

    def _generations_to_keep(self) -> list[Path] | None:
        """Return the generations that may still be needed, or None for all of them."""
        try:
            if (current := generations.read_pointer(self._state)).is_dir():
                return [current]
        except IndexMissingError:
            return []
        except IndexUnavailableError:
            pass
        # Without a valid pointer, any finished generation may be the one to recover from.
        return generations.whole_generations(self._state) or None

    def last_run_id(self) -> int:
        """Return the highest run in any readable manifest."""
        runs = [0]
        for folder in generations.whole_generations(self._state):
            with suppress(IndexUnavailableError):
                runs.append(generations.load_generation(folder, to_migrate=True).manifest.run)
        return max(runs)

    def examine(
        self,
        thorough: bool,
        had_index: bool = False,
        prefixes: Sequence[InSource] | None = None,
        salvage: bool = False,
    ) -> ExaminedGeneration:
        """Examine the current generation, and again if a sync replaces it meanwhile."""
        while True:
            pointer = self._pointer_bytes()
            index = self._find_generation(had_index)
            try:
                if index.folder:
                    _verify(index, index.folder, thorough, prefixes, salvage)
            except (OSError, IndexUnavailableError):
                if self._pointer_bytes() == pointer:
                    raise
            if self._pointer_bytes() == pointer:
                return index

    def _pointer_bytes(self) -> bytes:
        try:
            return (self._state / POINTER).read_bytes()
        except OSError:
            return b""

    def _find_generation(self, had_index: bool) -> ExaminedGeneration:
        index = ExaminedGeneration(self._state)
        try:
            folder = generations.read_pointer(self._state)
            if not os.path.isdir(folder):
                raise IndexDamagedError(POINTER, f"names {folder.name}, which is missing")
            index.folder = folder
        except IndexMissingError as error:
            index.refusal = error
            index.damage = [Problem(POINTER, "is missing")] * had_index
        except IndexDamagedError as error:
            index.damage = [Problem(error.part, error.fault)]
            # A finished draft that was never published is as good as its base, and more recent.
            whole = generations.whole_generations(self._state)
            candidates = whole[-1:] or generations.generation_folders(self._state)
            index.folder = candidates[0] if candidates else None
        index.exists = index.folder is not None
        return index


def _verify(
    index: ExaminedGeneration,
    folder: Path,
    thorough: bool,
    prefixes: Sequence[InSource] | None,
    salvage: bool,
) -> None:
    """Fill in what the generation in `folder` holds, and what is damaged in it."""
    faults: dict[str, str] = {}
    generation, table = None, None
    try:
        generation = _load_manifests(folder, faults)
        index.older, index.parts_checked = generation.older, len(generation.every_checksum)
        faults |= generation.damage(thorough)
        if generation.manifest.format == 1:
            index.refusal = IndexOutdatedError()
        else:
            # Format 2's manifest has no checksums for the parts of its table.
            table = file_table.load(folder, prefixes, verify_all=thorough and bool(index.older))
    except IndexDamagedError as error:
        faults.setdefault(error.part, error.fault)
    except IndexUnavailableError as error:
        index.refusal = error  # a format that only a rebuild can replace
    index.damage += [Problem(*fault) for fault in faults.items()]
    damaged = {part.removeprefix(f"{folder.name}/") for part in faults}
    if generation and not faults:
        index.generation = generation
    elif generation and salvage and table is not None and not index.older:
        from .salvage import undamaged_rest

        index.generation, index.lost_files = undamaged_rest(generation, damaged, table)
    if generation and index.generation:
        index.summary = generation.summary
    if table is None and salvage:
        from .salvage import older_format, salvaged_table

        index.older = older_format(folder)
        table = salvaged_table(folder, index.older)
    index.files = table or {}


def _load_manifests(folder: Path, faults: dict[str, str]) -> Generation:
    """Read the manifest and its copy. If only one of them is damaged, add that to `faults`."""
    try:
        generation = generations.load_generation(folder, to_migrate=True)
    except IndexDamagedError as error:
        faults[error.part] = error.fault
        with suppress(IndexUnavailableError):
            return generations.load_generation(folder, name=MANIFEST_COPY)
        raise
    try:
        if not generation.older:
            verified_data((folder / MANIFEST_COPY).read_bytes())
    except (OSError, ValueError) as error:
        faults[f"{folder.name}/{MANIFEST_COPY}"] = generations.unreadable(error)
    return generation
