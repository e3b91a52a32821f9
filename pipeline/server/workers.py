"""Worker processes that answer the HTTP server's tool calls.

A lookup holds the interpreter's lock, so only processes can use more than one core. The server's
own process keeps the socket and every connection, and gives each call to the worker that has been
idle longest. Calls are therefore spread evenly, however few connections they come on.
"""

import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from ..catalog import Catalog
from ..files.processes import HUGE_PAGES, PIPE_ERRORS, PipedProcess, parent_pipes, usable_cores
from .identity import Identity
from .mcp.arguments import MIN_BUDGET
from .mcp.replies import Answer, Replies
from .mcp.tools import Answerer, answerer

_LOG = logging.getLogger("mulu")
_MOST_BY_DEFAULT = 4


def default_workers() -> int:
    """Return one for each core that this process may use, up to four."""
    return min(usable_cores(), _MOST_BY_DEFAULT)


@contextmanager
def worker_pool(replies: Replies, size: int) -> Iterator[Answerer]:
    """Give a function that blocks while a worker answers a tool's call.

    The workers start at the first call, so that a server which only people use has none.
    """
    workers: list[_Worker] = []
    idle: SimpleQueue[_Worker] = SimpleQueue()
    starting = threading.Lock()

    def answer(
        name: str, given: dict[str, Any], identity: Identity, has_every_save: bool = False
    ) -> Answer:
        with starting:
            while len(workers) < size:
                workers.append(_Worker(replies))
                idle.put(workers[-1])
        worker = idle.get()
        try:
            return worker.ask((name, given, identity, has_every_save))
        except Exception as error:
            return replies.failure(error, MIN_BUDGET)  # which fits any budget
        finally:
            idle.put(worker)

    try:
        yield answer
    finally:
        for worker in workers:
            worker.close()


class _Worker:
    """One process at a time, which answers calls."""

    def __init__(self, replies: Replies) -> None:
        self._launch = (replies.folder, replies.settings)
        self._closed = False
        self._start()

    def _start(self) -> None:
        self._child = PipedProcess(__name__, HUGE_PAGES)
        self._child.send(self._launch)

    def ask(self, call: tuple[Any, ...]) -> Answer:
        """If the process has died, ask a new one, once. Every tool only reads, so that is safe."""
        try:
            return self._exchange(call)
        except (OSError, ValueError, *PIPE_ERRORS):
            if self._closed:
                raise
            self._child.stop()
            code = self._child.process.returncode
            _LOG.warning("A worker ended with code %s, and is replaced.", code)
            self._start()
            return self._exchange(call)

    def _exchange(self, call: tuple[Any, ...]) -> Answer:
        self._child.send(call)
        answer: Answer = self._child.receive()
        return answer

    def close(self) -> None:
        self._closed = True
        self._child.stop()


def _work() -> None:
    """Answer calls until the server's process ends."""
    gc.set_threshold(50_000)  # as in the command line: a lookup makes few cycles
    with parent_pipes() as (receive, send):
        folder, settings = receive()
        answer = answerer(Replies(Catalog.open(folder), settings))
        gc.freeze()  # the modules stay to the end, so no collection need look at them
        while True:
            send(answer(*receive()))


if __name__ == "__main__":
    _work()
