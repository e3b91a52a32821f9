"""The process that syncs local files and repairs damage for a server, and reports to it.

It is a process of its own so that a sync takes no time from the server's lookups, and so that a
client which kills the server does not kill a sync. It ends with the server, or else as soon as the
sync under way has.
"""

import signal
import threading
from contextlib import suppress
from functools import partial

from ...schemas.errors import BusyError, MuluError
from ..config.loading import load_settings
from ..files.processes import PIPE_ERRORS, parent_pipes
from .run import Options
from .watch import Watcher

# Long enough for another server to sync the same page.
_LOCK_WAIT_S = 1.0


def _refresh() -> None:
    """Watch until the server sends None or ends. Each report to it is a kind and a value.

    The server's first message is the folder, and each other one asks to verify the index.
    """
    stop, verify, told = threading.Event(), threading.Event(), -1
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    with parent_pipes() as (receive, send), suppress(KeyboardInterrupt):
        folder = receive()

        def listen() -> None:
            with suppress(*PIPE_ERRORS):
                while receive():
                    verify.set()
            stop.set()

        def report(kind: str, value: object) -> None:
            with suppress(BrokenPipeError):  # the sync goes on without the server
                send((kind, value))

        def on_progress(done: int, due: int) -> None:
            nonlocal told
            if (percent := 100 * done // due) != told:
                told = percent
                report("progress", (done, due))

        def on_error(error: MuluError) -> None:
            report("busy" if isinstance(error, BusyError) else "failed", str(error))

        threading.Thread(target=listen, daemon=True).start()
        options = Options(
            wait=_LOCK_WAIT_S, progress=on_progress, started_by="server", local_only=True
        )
        try:
            settings = load_settings(folder)
        except MuluError as error:
            on_error(error)
        else:
            watcher = Watcher(settings, options, stop, partial(report, "run"), on_error)
            watcher.run(on_current=partial(report, "current"), verify=verify)


if __name__ == "__main__":
    _refresh()
