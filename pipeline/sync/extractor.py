"""The process that extracts documents, one at a time, within limits on time and memory.

The libraries are native code, which may hang or crash on a bad file. So the limits are the
system's: a timer's signal ends the process wherever it is.
"""

import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress

from ...schemas.errors import InputError
from ...schemas.limits import MAX_PAGE_BYTES
from ..files.processes import parent_pipes
from ..formats.table import NoTextError, format_of
from .extraction import TOO_MUCH_MEMORY, Limits, Outcome
from .meter import memory_bytes

_NO_TEXT = "it has no text; run OCR on it if it is a scan, or `exclude` it"
# The limit is on processor time, which a busy machine does not use up. This bounds a wait.
_WALL_TIME_FACTOR = 10


def serve() -> None:
    """Answer each document with the values of its `Outcome`, or a library's ImportError."""
    with parent_pipes() as (receive, send):
        limits: Limits = receive()
        threading.Thread(target=_watch, args=(os.getppid(), limits), daemon=True).start()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold private text
        with suppress(ValueError, OSError):  # a lower limit is set already
            resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_bytes, limits.memory_bytes))
        while True:
            path, content, encoding = receive()
            signal.setitimer(signal.ITIMER_PROF, limits.cpu_s)
            signal.setitimer(signal.ITIMER_REAL, max(limits.cpu_s * _WALL_TIME_FACTOR, 60))
            try:
                answer: Outcome | ImportError = _extract(path, content, encoding)
            except ImportError as error:
                answer = error
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
            send((answer, memory_bytes(peak=True)))


def _extract(path: str, content: bytes, encoding: str | None) -> Outcome:
    file_format, warnings = format_of(path, documents=True), list[str]()
    try:
        markdown, page_starts, properties = file_format.extract(content, encoding, warnings.append)
        if not any(map(str.isalnum, markdown)):
            raise NoTextError(_NO_TEXT)
        if len(markdown.encode()) > MAX_PAGE_BYTES:
            raise InputError(f"its text is over the limit of {MAX_PAGE_BYTES >> 20} MiB; split it")
    except InputError as error:
        return Outcome([str(error)], is_whole=isinstance(error, NoTextError))
    except MemoryError:
        return Outcome([TOO_MUCH_MEMORY])
    except ImportError:
        raise
    except BaseException as error:  # a library's panic is not an Exception
        # Only its kind, since its message could quote the text.
        return Outcome([f"its reader failed ({type(error).__name__}); save it again"])
    return Outcome(warnings, True, markdown, page_starts, properties | {"format": file_format.name})


def _watch(parent: int, limits: Limits) -> None:
    """End the process with its parent. On macOS, which ignores RLIMIT_DATA, also watch memory."""
    while os.getppid() == parent:
        if sys.platform == "darwin" and memory_bytes(peak=True) > limits.memory_bytes:
            os.abort()
        time.sleep(0.2)
    os._exit(0)


if __name__ == "__main__":
    serve()
