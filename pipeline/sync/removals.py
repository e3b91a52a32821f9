"""What the ledger keeps of the records that a run removes: where each moved, or else its title."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ...schemas.changes import Change, changes_of, keep_removals
from ...schemas.errors import MuluError
from ...schemas.record import Record, record_id
from ...schemas.runs import Run
from ..index.store import NO_FILE, FileEntry, InSource, Ledger, Store, StoredIndex
from ..sources.paths import tidy_path
from .apply import Update
from .jobs import link_target

# Reading a file's records takes a request on a cluster. Past this many, a path stands for a title.
_MOST_READ = 300
_TITLE_LENGTH = 100
# The share of its lines that a page must keep to have moved. It is higher for one that has another
# title and file name, since pages made from one template share many lines too.
_NAMESAKE_SHARE = 0.5
_RENAMED_SHARE = 0.8


class _RecordInFile(NamedTuple):
    """A record that was added or removed, with its file."""

    id: str
    file: InSource
    entry: FileEntry


class Removals:
    """Pairs the records that go with those that come. Make it before the index is replaced."""

    def __init__(self, index: StoredIndex, updates: list[Update]) -> None:
        self._removed: dict[str, _RecordInFile] = {}
        self._added: dict[str, _RecordInFile] = {}
        left_out: set[InSource] = set()
        for update in updates:
            changes = update.changes
            files = changes.left_out if changes.source else changes.before
            left_out.update((changes.name, file) for file in files)
            for file, entry in sorted(update.entries.items()):
                old, new = changes.before.get(file, NO_FILE), entry or NO_FILE
                self._removed |= _only_in(old, new, (changes.name, file))
                self._added |= _only_in(new, old, (changes.name, file))
        self._moves = self._with_same_bytes()
        # The title of a page that the owner has left out is not kept.
        unmoved = (item for id, item in self._removed.items() if id not in self._moves)
        self._old = _read(index, (item for item in unmoved if item.file not in left_out))

    def enter(self, run: Run, store: Store, with_titles: bool) -> None:
        """Add the moves and the titles to a run that has published its index, or is a dry one."""
        edited = {} if run.dry_run else self._with_most_lines(store)
        moves, changes = self._moves | edited, []
        for id, (_, _, entry) in self._removed.items():
            record = self._old.get(id) if with_titles and id not in moves else None
            title = record.title[:_TITLE_LENGTH] if record else ""
            target = link_target(entry)
            file = entry.hash[:12], entry.size, [target] if target else []
            changes.append(Change(id, moves.get(id, ""), id in edited, title, *file))
        run.moved = len(moves)
        keep_removals(run.changes, changes)

    def _with_same_bytes(self) -> dict[str, str]:
        """Return the new id of each record whose file's bytes turned up under another name."""
        arrivals: dict[tuple[str, ...], list[str]] = {}
        for item in reversed(self._added.values()):
            for key in _keys(item):
                arrivals.setdefault(key, []).append(item.id)
        moves: dict[str, str] = {}
        taken: set[str] = set()
        for closeness in range(2):
            for id, item in self._removed.items():
                candidates = arrivals.get(_keys(item)[closeness], []) if item.entry.hash else []
                while candidates and id not in moves:
                    if (new := candidates.pop()) not in taken:
                        moves[id] = new
                        taken.add(new)
        return moves

    def _with_most_lines(self, store: Store) -> dict[str, str]:
        """Return the new id of each page that was edited as it moved."""
        taken = set(self._moves.values())
        old = {id: _lines(record) for id, record in self._old.items() if record.kind == "page"}
        added = [p for id, p in self._added.items() if id not in taken and "#" not in id]
        if not (old and added):
            return {}
        pairs = []
        for new_id, record in _read(store.examine(thorough=False, prefixes=[]), added).items():
            new = _lines(record)
            for old_id, lines in old.items():
                share = len(lines & new) / max(len(lines), len(new), 1)
                is_namesake = self._old[old_id].title == record.title or (
                    _file_name(old_id) == _file_name(new_id)
                )
                if share >= (_NAMESAKE_SHARE if is_namesake else _RENAMED_SHARE):
                    pairs.append((-share, old_id, new_id))
        moves: dict[str, str] = {}
        for _, old_id, new_id in sorted(pairs):
            if old_id not in moves and new_id not in taken:
                moves[old_id] = new_id
                taken.add(new_id)
        return moves


def erase_titles(ledger: Ledger, runs: list[Run]) -> None:
    """Take the titles of removed records out of the ledger, which has these runs."""
    amended = []
    for run in runs:
        changes = changes_of(run) if run.changes.removals else []
        if any(change.title for change in changes):
            keep_removals(run.changes, (change._replace(title="") for change in changes))
            amended.append(run)
    if amended:
        ledger.amend(amended)


def _only_in(entry: FileEntry, other: FileEntry, file: InSource) -> dict[str, _RecordInFile]:
    start = record_id(file[0], tidy_path(file[1]))
    ids = (start + name for name in entry.record_hashes if name not in other.record_hashes)
    return {id: _RecordInFile(id, file, entry) for id in ids}


def _keys(item: _RecordInFile) -> list[tuple[str, ...]]:
    """Return what a moved record keeps. Among copies, one that also keeps its name comes first."""
    content = item.entry.hash, item.id.partition("#")[2]
    return [(*content, _file_name(item.id)), content]


def _file_name(id: str) -> str:
    return id.partition(":")[2].rpartition("/")[2]


def _lines(record: Record) -> set[str]:
    """Return a page's lines without their markup, so that a link's new address changes none."""
    return set(filter(None, map(str.strip, record.body.split("\n"))))


def _read(index: StoredIndex, items: Iterable[_RecordInFile]) -> dict[str, Record]:
    """Return the records of the first files by id, as far as the index can give them."""
    files = list(dict.fromkeys(item.file for item in items))[:_MOST_READ]
    if files and index.summary and not index.damage:
        with suppress(MuluError):  # damage is for the next check to find
            stored = index.records(files)
            return {record.id: record for file in files for record in stored.of_file(*file)}
    return {}
