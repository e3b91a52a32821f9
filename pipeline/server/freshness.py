"""Having `mulu serve` answer from the files as they were half a second ago, or later.

The process in `sync/refresher.py` does the syncs. Several times a second it reports a moment up to
which the index has every save, so a call that need not wait costs one look at the clock.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

from ...schemas.errors import ConfigError, IndexDamagedError, IndexMissingError, NotFoundError
from ..config.loading import load_settings
from ..context.quoting import escape_invisible, quote
from ..files.processes import PIPE_ERRORS, PipedProcess
from .identity import Identity
from .mcp.tools import Answer, Answerer

_LOG = logging.getLogger("mulu")
_REFRESHER = f"{__name__.rsplit('.', 2)[0]}.sync.refresher"
# A little under the half second that is promised, since a notification takes a moment to come.
_MOST_AGE_S = 0.45
# Well under the minute that the least patient clients give a call.
_MOST_WAIT_S = 15
_NEW_PAGE_WAIT_S = 3
_RESTART_S = 30
_NOT_FOUND = f'"error":"{NotFoundError.code}"'
_NO_INDEX = tuple(f'{{"error":"{each.code}"' for each in (IndexMissingError, IndexDamagedError))


@contextmanager
def kept_fresh(folder: Path, answer: Answerer, watch: bool | None) -> Iterator[Answerer]:
    """Sync in the background, and give an answerer that first waits for any sync that is due.

    `watch` is None to sync a local index, but not a cluster's. Entering does not wait, and leaving
    waits for a sync that is under way.
    """
    if not _should_sync(folder, watch):
        yield answer
        return
    refresher = _Refresher(folder, watch)

    def answer_afresh(name: str, given: dict[str, Any], identity: Identity) -> Answer:
        asked = time.monotonic()
        needed = asked if name == "lint" else asked - _MOST_AGE_S  # a lint follows a save at once
        if refresher.current_at < needed:
            # The limit is for all calls together, so that a long sync does not slow every one.
            since = max(refresher.current_at, refresher.started_at)
            refresher.wait_for(needed, until=since + _MOST_WAIT_S)
        text, failed = answer(name, given, identity)
        if not (failed and text.startswith(_NO_INDEX)):
            may_be_new = name == "read" and _NOT_FOUND in text
            if may_be_new and refresher.wait_for(asked, until=asked + _NEW_PAGE_WAIT_S):
                return answer(name, given, identity)
            return text, failed
        if refresher.wait_for(asked, until=asked + _MOST_WAIT_S):
            return answer(name, given, identity)
        return text if refresher.has_failed else _how_far(refresher.percent), True

    try:
        yield answer_afresh
    finally:
        refresher.close()


def _should_sync(folder: Path, watch: bool | None) -> bool:
    settings = load_settings(folder)
    is_wanted = not settings.engine if watch is None else watch
    return is_wanted and os.access(settings.state if settings.state.exists() else folder, os.W_OK)


def _how_far(percent: int | None) -> str:
    """Tell of a build under way. It gives no count, since some files may be hidden."""
    so_far = "" if percent is None else f": {percent}% of the files are done"
    message = f"The index is being built{so_far}. Send the same call again."
    return quote({"error": IndexMissingError.code, "message": message})


class _Refresher:
    """Keeps the process that syncs running, and holds what it last reported."""

    def __init__(self, folder: Path, watch: bool | None) -> None:
        # Moments are on the monotonic clock, which all processes of a machine share.
        self.started_at, self.current_at = time.monotonic(), -inf
        self.has_failed = False
        self.percent: int | None = None
        self._folder, self._watch = folder, watch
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

    def close(self) -> None:
        """End the process, once any sync under way is done."""
        with self._reported, suppress(ValueError):  # its pipe is closed if it has died
            self._closed.set()
            self._child.send(None)
        self._follower.join()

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
        with self._reported:
            self.has_failed = kind == "failed"
            self.percent = value if kind == "progress" else None
            if kind == "current":
                self.current_at = value
            self._reported.notify_all()
        if kind == "failed":
            _LOG.warning("%s", escape_invisible(value))
