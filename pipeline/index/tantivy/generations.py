"""Generations of the index and the pointer to the current one.

A generation never changes once published. Every sync drafts a new one, out of hard links to the
old one's segment files, and then swaps the pointer. So a failure at any moment leaves only a
folder that nothing points to, and records, file hashes and checksums change together.

The pointer is `{"generation": "gen-000042"}`, with null until the first build has finished. A
generation's folder holds:

- Tantivy's segments and their `.del` files; `meta.json`, its schema and list of segments; and
  `.tantivy-meta.lock`, which its readers open for writing. A record is one document, with the
  fields of `schemas/fields.py` and the layout of `index/stored_record.py`.
- `<n>.terms`, the ranking data. See `packs`.
- `files.json` and `files-*.json`, the file table. See `file_table`.
- `*.parity`, from which a damaged file is restored. See `parity`.
- `manifest.json`, which is written last: a folder without it is an unfinished draft. No parity file
  covers it, so `manifest-copy.json` has the same bytes.
"""

import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....schemas.errors import (
    IndexDamagedError,
    IndexMissingError,
    IndexOutdatedError,
    IndexUnavailableError,
)
from ....schemas.quick_classes import NamedTuple
from ....schemas.settings import IndexAnalysis
from ...files.checksums import file_crc, read_checksummed, replace_file, with_checksum
from ..summary import GroupTotals, IndexSummary
from . import schema as engine

if TYPE_CHECKING:
    from ..store import OlderFormat

FORMAT_VERSION = 3
POINTER = "current.json"
PART_SUFFIX = ".part"
MANIFEST = "manifest.json"
MANIFEST_COPY = "manifest-copy.json"
PARITY_SUFFIX = ".parity"
FILE_TABLE = "files.json"
ENGINE_META = "meta.json"
_NAME = re.compile(r"gen-\d{6,}")
_MAX_DELETED_SHARE = 0.2
_MAX_GROWTH = 1.6


class Checksum(NamedTuple):
    """A file as it was written."""

    size: int
    mtime_ns: int
    crc: int


class Manifest(NamedTuple):
    """What `manifest.json` holds.

    `run` made the generation. Queries use its `analysis`, not today's settings. `unconfirmed` has
    each source's files whose records were kept and are stale. `checksums` covers the files that
    lookups need, and `sync_checksums` the file table's parts and the parity files. `table_bytes`
    is the size of those parts, and `source_bytes` that of the files that have records.
    """

    format: int
    run: int
    analysis: IndexAnalysis
    groups: list[GroupTotals]
    unconfirmed: dict[str, list[str]]
    # A copy of the engine's meta.json, to salvage records when that file is damaged.
    engine: dict[str, Any]
    checksums: dict[str, Checksum]
    table_bytes: int = 0
    source_bytes: int = 0
    # The fewest index bytes per source byte since the last full build, which tells when to compact.
    fresh_ratio: float = 0.0
    sync_checksums: Mapping[str, Checksum] = {}
    # For each parity file, the files that it covers.
    parity: Mapping[str, list[str]] = {}


class Generation(NamedTuple):
    """One whole state of the index, in a folder that never changes."""

    folder: Path
    manifest: Manifest

    @property
    def size(self) -> int:
        """The bytes of its files, without the manifest and the parity files."""
        return self.manifest.table_bytes + sum(c.size for c in self.manifest.checksums.values())

    @property
    def every_checksum(self) -> dict[str, Checksum]:
        """The checksum of each file but the manifest."""
        return {**self.manifest.checksums, **self.manifest.sync_checksums}

    @property
    def older(self) -> "OlderFormat | None":
        """Its format, if that is an earlier one."""
        if self.manifest.format == FORMAT_VERSION:
            return None
        from ..older.upgrade import OLDER_FORMATS

        return OLDER_FORMATS[self.manifest.format]

    @property
    def records(self) -> int:
        """The number of live records."""
        return sum(group.records for group in self.manifest.groups)

    @property
    def slots(self) -> int:
        """Documents in the engine, deleted ones included."""
        return sum(segment["max_doc"] for segment in self.manifest.engine["segments"])

    @property
    def summary(self) -> IndexSummary:
        """What the rest of mulu may know of it."""
        manifest = self.manifest
        fresh_size = manifest.fresh_ratio * max(manifest.source_bytes, 1)
        needs_compaction = (
            self.slots - self.records > self.slots * _MAX_DELETED_SHARE
            or self.size > fresh_size * _MAX_GROWTH
        )
        return IndexSummary(
            manifest.run,
            manifest.analysis,
            manifest.groups,
            manifest.unconfirmed,
            self.size + sum(manifest.sync_checksums[name].size for name in manifest.parity),
            needs_compaction,
        )

    def damage(self, thorough: bool, names: Iterable[str] | None = None) -> list[tuple[str, str]]:
        """List the damaged files and their faults. Unless thorough, trust sizes and mtimes."""
        found, checksums = [], self.every_checksum
        for name in checksums if names is None else names:
            expected = checksums[name]
            fault = None
            try:
                info = os.stat(f"{self.folder}/{name}")
                if info.st_size != expected.size:
                    fault = f"has {info.st_size} bytes instead of {expected.size}"
                elif thorough or info.st_mtime_ns != expected.mtime_ns:
                    is_intact = file_crc(self.folder / name) == expected.crc
                    fault = None if is_intact else "fails its checksum"
            except OSError as error:
                fault = unreadable(error)
            if fault:
                found.append((f"{self.folder.name}/{name}", fault))
        return found


def unreadable(error: OSError | ValueError) -> str:
    """Word an error as the fault of a damaged file."""
    if isinstance(error, FileNotFoundError):
        return "is missing"
    return f"cannot be read ({error.strerror if isinstance(error, OSError) else error})"


def generation_folders(state: Path) -> list[Path]:
    """Return every generation's folder, oldest first."""
    names = filter(_NAME.fullmatch, os.listdir(state) if state.is_dir() else ())
    return [state / name for name in sorted(names, key=lambda name: int(name[4:]))]


def whole_generations(state: Path) -> list[Path]:
    """Return the generations that were finished, oldest first."""
    return [folder for folder in generation_folders(state) if (folder / MANIFEST).exists()]


def read_pointer(state: Path) -> Path:
    """Return the current generation's folder. Raises IndexUnavailableError or a kind of it."""
    try:
        name = read_checksummed(state / POINTER)["generation"]
    except PermissionError:
        raise IndexUnavailableError(
            f"{state} is private to its owner. Run as that user, or go through `mulu serve`."
        ) from None
    except (FileNotFoundError, NotADirectoryError) as error:
        name = None
        # A first build may have written the pointer, and then a draft, in the meantime.
        if generation_folders(state) and not (state / POINTER).exists():
            raise IndexDamagedError(POINTER, unreadable(error)) from None
    except (OSError, ValueError) as error:
        raise IndexDamagedError(POINTER, unreadable(error)) from None
    if name is None:
        raise IndexMissingError(f"There is no index in {state} yet. Run `mulu sync`.")
    return state / str(name)


def load_generation(folder: Path, to_migrate: bool = False, name: str = MANIFEST) -> Generation:
    """Read a generation's manifest, or its copy. Format 1 is refused unless it is `to_migrate`."""
    try:
        stored = read_checksummed(folder / name)
    except (OSError, ValueError) as error:
        raise IndexDamagedError(f"{folder.name}/{name}", unreadable(error)) from None
    if stored["format"] == 1:
        if not to_migrate:
            raise IndexOutdatedError
        from ..older import format1

        stored = {**format1.manifest(stored), "groups": []}
    elif stored["format"] != 2 and not (
        stored["format"] == FORMAT_VERSION and engine.has_our_schema(stored["engine"])
    ):
        raise IndexUnavailableError(
            "The index has a format that this mulu does not read. "
            "Upgrade mulu, or run `mulu sync` to rebuild the index."
        )
    stored["groups"] = [GroupTotals(*group) for group in stored["groups"]]
    for key in ("checksums", "sync_checksums"):
        stored[key] = {file: Checksum(*row) for file, row in stored.get(key, {}).items()}
    stored["analysis"] = IndexAnalysis(**stored["analysis"])
    return Generation(folder, Manifest(**stored))


def publish(generation: Generation) -> None:
    """Make the generation current, with one rename."""
    replace_file(
        generation.folder.parent / POINTER, with_checksum({"generation": generation.folder.name})
    )


def publish_nothing(state: Path) -> None:
    """Point at no generation, so that a first draft is not taken for an index with no pointer."""
    replace_file(state / POINTER, with_checksum({"generation": None}))


def link_or_copy(name: str, source_folder: Path, target_folder: Path) -> None:
    """Make a hard link to a file, or a copy where the file system refuses one."""
    source, target = f"{source_folder}/{name}", f"{target_folder}/{name}"
    try:
        os.link(source, target)
    except OSError:
        import shutil

        shutil.copy2(source, target)


def remove_temporary(path: Path) -> None:
    """Delete as much of a file or a folder as can be deleted."""
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                os.unlink(f"{path}/{name}")
            path.rmdir()
        else:
            path.unlink(missing_ok=True)
    except OSError:  # it has folders, or files that must stay
        import shutil  # late, since it is slow to load

        shutil.rmtree(path, ignore_errors=True)


def remove_generation(folder: Path) -> None:
    """Delete a generation. A reader that has it open keeps reading it."""
    # Under another name it is no generation, and no reader or engine thread can put a file back.
    try:
        folder = folder.rename(folder.with_suffix(".tmp"))
    except OSError:
        remove_temporary(folder / MANIFEST)
    remove_temporary(folder)


def part_folders(state: Path) -> list[Path]:
    """Return the folders of the parts that some run has begun."""
    return [state / name for name in sorted(os.listdir(state)) if name.endswith(PART_SUFFIX)]


def remove_parts(state: Path) -> None:
    """Delete all parts. What cannot be deleted is left as a temporary file."""
    for folder in part_folders(state):
        remove_generation(folder)


def remove_generations(state: Path, keep: Container[Path]) -> None:
    """Delete every generation but those in `keep`."""
    for folder in generation_folders(state):
        if folder not in keep:
            remove_generation(folder)
