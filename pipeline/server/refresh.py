"""Syncing every source while `mulu web` runs. `mulu serve` has `freshness.py` instead."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...schemas.errors import BusyError, MuluError, WriteError
from ...schemas.runs import Run
from ..catalog import Catalog
from ..context.quoting import escape_invisible


def _log(error: MuluError) -> None:
    logging.getLogger("mulu").warning("%s", escape_invisible(str(error)))


def sync_before_serving(
    catalog: Catalog,
    progress: Callable[[int, int], None] | None = None,
    on_error: Callable[[MuluError], None] = _log,
) -> Run | None:
    """Sync, and return the run. If the index cannot be written now, the last good one serves."""
    try:
        return catalog.sync(progress=progress, started_by="server")
    except (BusyError, WriteError) as error:
        on_error(error)
        return None


@contextmanager
def refreshing(
    catalog: Catalog,
    on_run: Callable[[Run], None] = lambda run: None,
    on_error: Callable[[MuluError], None] = _log,
) -> Iterator[None]:
    """Sync in the background, first everything and then each file as it is saved.

    Entering does not wait, and leaving waits for a sync that is under way. Nothing is written to
    stdout, and the lock is held only during a sync, so several servers can share one folder.
    """
    stop = threading.Event()

    def watch() -> None:
        catalog.watch(stop, on_run=on_run, on_error=on_error, started_by="server")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
