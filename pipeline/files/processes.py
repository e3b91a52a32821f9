"""A worker process that exchanges pickles with its parent, and the number of cores to use."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

# What `receive` raises when the process at the other end has died.
PIPE_ERRORS = (EOFError, pickle.UnpicklingError)
# For a worker that mostly looks things up in large tables. With glibc, this saves it 1 to 3%.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def child_environment() -> dict[str, str]:
    """Return the variables under which another Python imports from where this one does."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}


class PipedProcess:
    """A Python process that runs a module, which talks back through `parent_pipes`."""

    def __init__(self, module: str, default_environment: Mapping[str, str] = {}) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],  # -P keeps the current folder off the import path
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**default_environment, **child_environment()},
            process_group=0,  # Ctrl-C is for the parent, which then ends its workers
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout

    def fileno(self) -> int:
        """Return the descriptor that becomes readable when the process replies or dies."""
        return self._replies.fileno()

    def send(self, message: object) -> None:
        """Send a message. If the process has died, the next `receive` tells."""
        with suppress(BrokenPipeError):
            self._requests.write(pickle.dumps(message))
            self._requests.flush()

    def receive(self) -> Any:
        """Wait for the next message. Raises one of PIPE_ERRORS if the process has died."""
        return pickle.load(self._replies)

    def stop(self) -> None:
        """End the process."""
        self.process.kill()
        self.process.wait()
        self._replies.close()
        with suppress(BrokenPipeError):
            self._requests.close()


@contextmanager
def parent_pipes() -> Iterator[tuple[Callable[[], Any], Callable[[object], None]]]:
    """In a `PipedProcess`, give functions that receive from the parent and send to it.

    The process ends when a pipe closes, so it cannot outlive its parent, however that ends.
    """
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not corrupt a reply

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    with suppress(BrokenPipeError, *PIPE_ERRORS):
        yield lambda: pickle.load(sys.stdin.buffer), send
    os._exit(0)  # a normal exit would try the broken pipe again
