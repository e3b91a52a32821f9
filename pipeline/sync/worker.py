"""A worker process. It ends when its input closes, so it cannot outlive a killed parent."""

import gc
import os
import pickle
import sys
import time
from contextlib import suppress

from ...schemas.errors import MuluError, WriteError
from .analyze import FileAnalyzer
from .meter import memory_bytes


def serve() -> None:
    """Answer each batch of jobs with its results. An empty batch says to finish the part."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not corrupt a reply
    gc.set_threshold(300_000)  # parsing makes many containers and next to no cycles
    if sys.platform == "linux":
        with suppress(OSError):  # so that the engine's thread does not interrupt for each document
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        analysis, stored, part = pickle.load(sys.stdin.buffer)
        analyzer = FileAnalyzer(analysis, stored, part)
        while True:
            batch = pickle.load(sys.stdin.buffer)
            answer: object
            try:
                answer = analyzer.run(batch)
                if part and not batch:
                    part.finish()
            except (WriteError, OSError) as error:
                answer = error
            except MuluError as error:
                answer = MuluError(str(error))  # not every kind can be pickled
            pickle.dump((answer, time.process_time(), memory_bytes(peak=True)), replies)
            replies.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    serve()
