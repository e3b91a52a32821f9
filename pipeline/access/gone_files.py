"""The records whose files have left a source that is still there, or are now left out of it.

Moving a page is how people restrict it, so its record must not be served under the old path. A
policy hides every file that has gone. Without one, only those that went to a left-out place are.
A file cannot leave a folder without changing the folder's times, so only folders and .gitignore
files are watched.
"""

import os
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from ...schemas import fields
from ...schemas.query import Node, OneOf, Prefix, Term, all_of
from ...schemas.settings import Settings
from ..files.globs import folders_above
from ..index.engine import IndexReader, all_records
from ..index.summary import gone_key
from ..sources.local import is_settled, target_of
from ..sources.mounts import is_there
from ..sources.paths import tidy_path
from .left_out import LeftOutFiles, moved_out_of_sight

# Looking at more folders than this would slow a search down, so it may go by the last snapshot.
_FEW_FOLDERS = 100
_MAX_LAG_S = 1.0
_Stamp = tuple[int, int, int] | None


class _Snapshot(NamedTuple):
    """What the folders held at one time."""

    # By a folder's path: where it is, and what changes when it does. The latter is empty for a
    # folder that changed too recently to tell.
    stamps: dict[str, tuple[str, _Stamp | tuple[()]]]
    gone: list[str]
    at: float
    # The indexed paths that a rule leaves out now, and the places of the .gitignore files.
    left_out: tuple[str, ...] = ()
    rule_files: tuple[str, ...] = ()

    @property
    def may_lag(self) -> bool:
        """Whether there are so many folders that a search should not look at each."""
        return len(self.stamps) > _FEW_FOLDERS


class GoneFiles:
    """Compares one source's paths, in one state of the index, with its folders as they are now."""

    def __init__(self, settings: Settings, name: str, reader: IndexReader, paths: list[str]):
        self.settings, self._name, self._paths = settings, name, paths
        self._root = settings.resolve(settings.sources[name].path or "")
        self._seen_to_go = list(map(tidy_path, reader.summary.unconfirmed.get(gone_key(name), ())))
        is_linked = all_of([Term(fields.SOURCE, name), Prefix(fields.TARGET_PATH, "")])
        (targets,) = reader.terms([(Prefix(fields.TARGET_PATH, ""), is_linked)])
        linked = reader.records(reader.keys(is_linked)) if targets else []
        self._targets = {record.path: record.target for record in linked}
        self._snapshot: _Snapshot | None = None
        self._reader, self._rules = reader, LeftOutFiles(settings, name)
        # A snapshot's `gone`, and those of them that went to a place that is left out.
        self._moved: tuple[list[str], list[str]] = [], []

    def node(self, every_gone: bool, may_lag: bool = False) -> Node | None:
        """Match the records to hide, or return None if there are none.

        Without `every_gone`, a file that has gone is hidden only if it went to a left-out place.
        """
        if (gone := self.paths(may_lag)) and not every_gone:
            gone = self._moved_out_of_sight(gone)
        hidden = [*gone, *(self._snapshot.left_out if self._snapshot else ())]
        return self._node_of(hidden) if hidden else None

    @property
    def hides_nothing(self) -> bool:
        """Whether the last snapshot found no file gone or left out."""
        return not (self._snapshot and (self._snapshot.gone or self._snapshot.left_out))

    def paths(self, may_lag: bool = False) -> list[str]:
        """Return the indexed paths that have gone, or that now lead somewhere else."""
        snapshot, now = self._snapshot, time.monotonic()
        if snapshot and may_lag and snapshot.may_lag and now - snapshot.at < _MAX_LAG_S:
            return snapshot.gone
        if snapshot and all(
            _stamp(location) == stamp for location, stamp in snapshot.stamps.values()
        ):
            snapshot = self._snapshot = snapshot._replace(at=now)
        else:
            snapshot = self._snapshot = self._take_snapshot(now)
        return snapshot.gone

    def may_have_gone(self, path: str) -> bool:
        """Tell whether a folder above a path, or a .gitignore, has changed since the snapshot."""
        stamps = self._snapshot.stamps if self._snapshot and self._snapshot.may_lag else {}
        places = "", *folders_above(path), *(self._snapshot.rule_files if self._snapshot else ())
        above = (stamps[place] for place in places if place in stamps)
        return any(_stamp(location) != stamp for location, stamp in above)

    def _take_snapshot(self, now: float) -> _Snapshot:
        snapshot = self._read_folders(now)
        rule_files = self._rules.rule_files([*self._paths, *self._targets.values()])
        watched = (*rule_files, *self._rules.outer_folders)
        snapshot.stamps.update((place, _settled_stamp(place)) for place in watched)
        targets = dict.fromkeys(self._paths, "") | self._targets
        left_out = tuple(self._rules.among(targets, rule_files))
        return snapshot._replace(left_out=left_out, rule_files=watched)

    def _read_folders(self, now: float) -> _Snapshot:
        root = str(self._root)
        snapshot = _Snapshot({}, [], now)
        snapshot.stamps[""] = _settled_stamp(root)
        if not is_there(self.settings, self._name):
            # What a sync saw go stays hidden, also on a machine that never has the folder.
            return snapshot._replace(gone=self._seen_to_go)
        if not os.path.isdir(root):
            return snapshot
        wanted: dict[str, set[str]] = defaultdict(set)
        for path in (*self._paths, *self._targets.values()):
            while path:
                path, _, name = path.rpartition("/")
                is_known = path in wanted
                wanted[path].add(name)
                if is_known:
                    break
        found: set[str] = set()
        unreadable = []
        # Each folder as the index and as the disk spell it, and whether a symlink led to it.
        folders = [("", "", False)]
        while folders:
            folder, on_disk, is_linked = folders.pop()
            start, names = folder and f"{folder}/", wanted[folder]
            snapshot.stamps[start] = _settled_stamp(location := f"{root}/{on_disk}")
            try:
                with os.scandir(location) as scan:
                    entries = list(scan)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                unreadable.append(start)
                continue
            for entry in entries:
                if (name := tidy_path(entry.name)) not in names:
                    continue
                path, via_link = start + name, is_linked or entry.is_symlink()
                if path in wanted:
                    folders.append((path, f"{on_disk}{entry.name}/", via_link))
                elif not via_link or self._leads_as_indexed(path, on_disk + entry.name):
                    found.add(path)
        gone = [p for p in self._paths if p not in found and not p.startswith(tuple(unreadable))]
        return snapshot._replace(gone=gone)

    def _moved_out_of_sight(self, gone: list[str]) -> list[str]:
        known_for, moved = self._moved
        if gone is not known_for:
            records = all_records(self._reader, self._node_of(gone))
            moved = moved_out_of_sight(self.settings, {r.path: r.file_hash for r in records})
            self._moved = gone, moved
        return moved

    def _node_of(self, paths: list[str]) -> Node:
        return all_of([OneOf(fields.SOURCE, (self._name,)), OneOf(fields.PATH, tuple(paths))])

    def _leads_as_indexed(self, path: str, file: str) -> bool:
        target = target_of(self._root, file)
        return target == self._targets.get(path) and os.path.exists(self._root / file)


def _stamp(folder: str) -> _Stamp:
    with suppress(OSError):
        info = os.stat(folder)
        return info.st_ino, info.st_mtime_ns, info.st_ctime_ns
    return None


def _settled_stamp(folder: str) -> tuple[str, _Stamp | tuple[()]]:
    now, stamp = time.time_ns(), _stamp(folder)
    return folder, stamp if stamp is None or is_settled(stamp[2], now) else ()
