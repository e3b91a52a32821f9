"""Keeping the index fresh while its sources are edited: `mulu sync --watch`.

It scans everything at intervals and after an edit of mulu.toml, which also covers live sources. A
source that vanishes keeps its records, and is watched again when it returns. A failed sync is tried
again at growing intervals, and damage to the index is looked for and repaired. The routine syncs of
one day share a ledger entry, with the sums of their counts and costs and the id and time of the
last. Failures, recoveries and rebuilds have their own.
"""

import os
import stat
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import watchfiles

from ...schemas.errors import BusyError, ConfigError, IndexUnavailableError, MuluError
from ...schemas.runs import Run
from ...schemas.settings import CONFIG_NAME, Settings
from ..config.loading import load_settings
from ..index.engines import open_store
from ..sources import gitignore
from ..sources.local import is_indexable, signature
from .joining import WATCH
from .polling import must_poll, poll
from .recovery import BROKEN
from .run import Options, synchronize
from .scope import parts_inside
from .status import status

FULL_SCAN_EVERY_S = 15 * 60
# Changes are synced once none has come for a moment, or at the latest after the longer time.
_QUIET_MS, _LONGEST_WAIT_MS = 100, 700
# The longer time for a server, whose calls wait for each batch.
_SERVER_WAIT_MS = 150
# How often mulu.toml and the sources' own paths are looked at, and a held lock is tried again.
_TICK_MS = 300
# With more changed paths than this, as after a `git checkout`, a scan of everything is quicker.
_MOST_PATHS = 200
_FIRST_RETRY_S = 5
# How often a local index is looked at for damage, and the share of the time that this may take.
_DAMAGE_EVERY_S, _DAMAGE_SHARE = 3, 0.01


class Watcher:
    """Syncs what changes, until it is told to stop. It holds the lock only during a sync."""

    def __init__(
        self,
        settings: Settings,
        options: Options,
        stop: Event,
        on_run: Callable[[Run], None],
        on_error: Callable[[MuluError], None],
    ) -> None:
        self._settings, self._options, self._stop = settings, options, stop
        self._on_run, self._on_error = on_run, on_error
        self._changed: set[str] = set()
        # On the monotonic clock: when everything is next scanned, and a failed sync retried.
        self._scan_at = self._retry_at = 0.0
        self._retry_s = _FIRST_RETRY_S
        self._polls = must_poll()
        # The last outcome or error, so that one which lasts is reported once.
        self._reported = ""
        self._on_current: Callable[[float], None] | None = None
        self._verify, self._is_damaged, self._damage_look_at = Event(), False, 0.0

    def run(
        self, on_current: Callable[[float], None] | None = None, verify: Event | None = None
    ) -> None:
        """Watch the sources, and start afresh whenever mulu.toml or a source's own path changes.

        `on_current` is for a server. After each batch it gets a moment, on the monotonic clock, up
        to which the index has every save. The watch then ends if the index moves to a cluster.
        The server sets `verify` when a lookup meets damage, to have every stored byte checked.
        """
        self._verify = verify or self._verify
        self._on_current, engine = on_current, self._settings.engine
        while not self._stop.is_set():
            config = _identity(self._settings.folder / CONFIG_NAME)
            try:
                self._settings = load_settings(self._settings.folder)
            except ConfigError as error:
                self._report(error)
                while config == _identity(self._settings.folder / CONFIG_NAME):
                    if self._stop.wait(_TICK_MS / 1000):
                        return
            else:
                if on_current and self._settings.engine and not engine:
                    return
                self._watch(config)

    def _watch(self, config: object) -> None:
        """Sync everything and then each change, for as long as the same folders are the sources."""
        settings = self._settings
        paths = [settings.resolve(s.path) for s in settings.sources.values() if s.path]
        known, state = [config, *map(_identity, paths)], None
        folders = {os.path.realpath(path) for path in paths if os.path.isdir(path)}
        self._scan_at = self._retry_at = 0.0
        # The first batch comes once the watch is in place, so the scan leaves no gap before it.
        with closing(self._batches(folders)) as batches:
            for changed in batches:
                if known != list(map(_identity, [settings.folder / CONFIG_NAME, *paths])):
                    return
                if state and state != _identity(settings.state):  # the index has been deleted
                    self._scan_at = 0.0
                self._changed |= changed
                seen_at = time.monotonic()
                self._look_for_damage()
                if self._sync_if_due() and self._on_current:
                    self._on_current(seen_at)
                state = _identity(settings.state)

    def _batches(self, folders: set[str]) -> Generator[set[str], None, None]:
        """Yield the paths that changed, or none at each tick. End if the watch breaks."""
        if self._polls or not folders:
            yield from poll(self._settings, self._stop, _TICK_MS / 1000)
            return
        try:
            for batch in watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=_SERVER_WAIT_MS if self._on_current else _LONGEST_WAIT_MS,
                step=_QUIET_MS,
                stop_event=self._stop,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                gone = [path for change, path in batch if change == watchfiles.Change.deleted]
                if any(parts_inside(path, folder) == () for path in gone for folder in folders):
                    return  # a new folder of the same name would not be watched
                yield {path for _, path in batch if _may_matter(path, folders)}
        except (OSError, RuntimeError) as error:
            # A folder that has just vanished is no reason to give up the system's notifications.
            if not isinstance(error, FileNotFoundError | RuntimeError):
                self._polls = True
                self._on_error(MuluError(f"Files cannot be watched ({error}), so they are polled."))
            self._stop.wait(_TICK_MS / 1000)

    def _look_for_damage(self) -> None:
        """Make a sync of everything due if the index is damaged, since that repairs it."""
        now, thorough = time.monotonic(), self._verify.is_set()
        is_due = now >= self._damage_look_at and not self._settings.engine
        if self._is_damaged or not (thorough or is_due):
            return
        if thorough:
            self._verify.clear()
        with suppress(MuluError, OSError):  # the next sync reports what is in the way
            if open_store(self._settings).examine(thorough, had_index=True, prefixes=[]).damage:
                self._is_damaged, self._scan_at = True, 0.0
        took = 0 if thorough else time.monotonic() - now
        self._damage_look_at = now + max(_DAMAGE_EVERY_S, took / _DAMAGE_SHARE)

    def _sync_if_due(self) -> bool:
        """Sync the changed paths, or everything. Returns False if they stay due, as on failure."""
        now = time.monotonic()
        scans = now >= self._scan_at or len(self._changed) > _MOST_PATHS
        if not (scans or self._changed):
            return True
        if now < self._retry_at:
            return False
        options = self._options._replace(paths=None if scans else self._changed, cause=WATCH)
        try:
            may_skip = scans and options.local_only and not self._is_damaged
            if may_skip and _is_up_to_date(self._settings):
                self._changed, self._scan_at = set(), now + FULL_SCAN_EVERY_S
                self._reported = ""
                return True
            run = synchronize(self._settings, options)
        except BusyError:
            self._is_damaged, self._damage_look_at = False, 0.0  # the other sync may repair it
            self._report(BusyError("Another sync is writing. Changes are synced when it ends."))
            return False
        except MuluError as error:
            # Each failed run is an entry in the ledger, so the tries grow further apart.
            self._scan_at, self._retry_at = 0.0, time.monotonic() + self._retry_s
            self._retry_s = min(self._retry_s * 2, FULL_SCAN_EVERY_S)
            self._report(error)
            return False
        self._changed, self._retry_s, self._is_damaged = set(), _FIRST_RETRY_S, False
        if not self._on_current:  # a server tells of the progress of any later build too
            self._options = self._options._replace(progress=None, verify=False)
        if scans:
            self._scan_at = time.monotonic() + FULL_SCAN_EVERY_S
        is_news = run.added or run.updated or run.removed or run.new_problems or run.recovery
        if is_news or run.outcome != self._reported:
            self._on_run(run)
        self._reported = run.outcome
        return True

    def _report(self, error: MuluError) -> None:
        if self._on_current or str(error) != self._reported:  # a server must learn of each
            self._on_error(error)
        self._reported = str(error)


def _is_up_to_date(settings: Settings) -> bool:
    """Tell whether a sync of local files would do nothing. It takes no lock and leaves no run."""
    try:
        found = status(settings)
    except (IndexUnavailableError, OSError):
        return False
    is_broken = found.last_run is not None and found.last_run.outcome in BROKEN
    return found.pending.is_empty and not is_broken


def _identity(path: Path) -> object:
    """Return what changes when a file is edited, or when a folder goes or is replaced."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return (info.st_dev, info.st_ino) if stat.S_ISDIR(info.st_mode) else signature(info)


def _may_matter(path: str, folders: set[str]) -> bool:
    """Tell whether a changed path may be a source's file, or a folder of them, or rules on them."""
    for folder in folders:
        if parts := parts_inside(path, folder):
            *above, name = parts
            if any(part[0] == "." or part == "node_modules" for part in above):
                continue
            if name[0] == ".":
                return name == gitignore.FILE_NAME
            # What is gone may have been a folder.
            return is_indexable(name) or os.path.isdir(path) or not os.path.lexists(path)
    return False
