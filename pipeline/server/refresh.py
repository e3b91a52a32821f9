"""The server's end of the process in `sync/refresher.py`, which syncs local files and repairs.

Several times a second that process reports a moment up to which the index has every save, so a
request that need not wait costs one look at the clock.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...schemas.errors import ConfigError
from ..config.loading import load_settings
from ..context.quoting import escape_invisible
from ..files.processes import PIPE_ERRORS, PipedProcess

if TYPE_CHECKING:
    from ...schemas.runs import Run

_LOG = logging.getLogger("mulu")
_REFRESHER = f"{__name__.rsplit('.', 2)[0]}.sync.refresher"
_RESTART_S = 30


@contextmanager
def refreshing(folder: Path, watch: bool | None) -> Iterator["Refresher | None"]:
    """Sync in the background, or give None if this server only reads.

    `watch` is None to sync a local index, but not a cluster's. Entering does not wait, and leaving
    waits for a sync that is under way.
    """
    if _should_sync(folder, watch):
        with closing(Refresher(folder, watch)) as refresher:
            yield refresher
    else:
        yield None


def _should_sync(folder: Path, watch: bool | None) -> bool:
    settings = load_settings(folder)
    is_wanted = not settings.engine if watch is None else watch
    return is_wanted and os.access(settings.state if settings.state.exists() else folder, os.W_OK)


class Refresher:
    """Keeps the process that syncs running, and holds what it last reported."""

    def __init__(self, folder: Path, watch: bool | None) -> None:
        # Moments are on the monotonic clock, which all processes of a machine share.
        self.started_at, self.current_at = time.monotonic(), -inf
        self.has_failed = False
        # During a sync: the files done, and the files due.
        self.progress: tuple[int, int] | None = None
        # The last run that had something to tell, and what to call with each later one.
        self.last_run: Run | None = None
        self.on_run: Callable[[Run], None] = lambda run: None
        self._folder, self._watch, self._is_starting = folder, watch, True
        self._reported, self._closed = threading.Condition(), threading.Event()
        self._start()
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    def wait_for(self, moment: float, until: float) -> bool:
        """Wait until the index has what was saved by a moment. Returns whether it has."""
        with self._reported:
            self._reported.wait_for(
                lambda: self.current_at >= moment or self.has_failed, until - time.monotonic()
            )
        return self.current_at >= moment

    def wait_for_repair(self, until: float) -> bool:
        """Have the index verified, and repaired or built if need be. Returns whether it is done."""
        self._send("verify")
        return self.wait_for(time.monotonic(), until)

    def wait_for_first_sync(self, on_progress: Callable[[int, int], None] | None) -> None:
        """Wait until the first sync ends, fails or finds the lock taken. Ctrl-C stops that sync."""
        with self._reported:
            try:
                while self._is_starting:
                    if on_progress and self.progress:
                        on_progress(*self.progress)
                    self._reported.wait()
            except KeyboardInterrupt:
                self._closed.set()
                if self.progress:
                    self._child.process.send_signal(signal.SIGINT)
                raise

    def close(self) -> None:
        """End the process, once any sync under way is done."""
        self._closed.set()
        self._send(None)
        self._follower.join()

    def _send(self, message: str | None) -> None:
        with self._reported, suppress(ValueError):  # its pipe is closed if it has died
            self._child.send(message)

    def _start(self) -> None:
        self._child = PipedProcess(_REFRESHER)
        self._child.send(self._folder)

    def _follow(self) -> None:
        while True:
            with suppress(*PIPE_ERRORS):
                while True:
                    self._note(*self._child.receive())
            with self._reported:
                self._child.stop()
            if not self._closed.is_set():
                self._note("failed", "The process that keeps the index fresh has ended.")
            while not self._closed.wait(_RESTART_S) and not self._may_restart():
                pass
            with self._reported:
                if self._closed.is_set():
                    return
                self._start()

    def _may_restart(self) -> bool:
        try:
            return _should_sync(self._folder, self._watch)
        except ConfigError:
            return False

    def _note(self, kind: str, value: Any) -> None:
        if kind == "failed":
            _LOG.warning("%s", escape_invisible(value))
        elif kind == "run":
            self.last_run = value
            with suppress(OSError):  # a terminal that has closed must not stop the syncs
                self.on_run(value)
        with self._reported:
            self.has_failed = kind == "failed"
            self.progress = value if kind == "progress" else None
            self._is_starting &= kind in ("progress", "run")
            if kind == "current":
                self.current_at = value
            self._reported.notify_all()
