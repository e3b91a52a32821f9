"""A worker process. It ends when its input closes, so it cannot outlive a killed parent."""

import gc
import os
import sys
import time
from contextlib import suppress

from ...schemas.errors import MuluError, WriteError
from ..files.processes import parent_pipes
from .analyze import FileAnalyzer
from .meter import memory_bytes


def serve() -> None:
    """Answer each batch of jobs with its results. An empty batch says to finish the part."""
    if sys.platform == "linux":
        with suppress(OSError):  # so that the engine's thread does not interrupt for each document
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with parent_pipes() as (receive, send):
        analysis, stored, key, cache, part = receive()
        # Parsing makes many containers and next to no cycles, so 0 turns the collector off.
        # A cluster's client does make some.
        gc.set_threshold(300_000 if part and not part.folder else 0)
        analyzer = FileAnalyzer(analysis, stored, key, cache, part)
        while True:
            batch = receive()
            answer: object
            try:
                answer = analyzer.run(batch)
                if not batch:
                    analyzer.finish()
            except (WriteError, OSError) as error:
                answer = error
            except MuluError as error:
                answer = MuluError(str(error))  # not every kind can be pickled
            send(
                (answer, time.process_time(), memory_bytes(peak=True) + analyzer.reader.peak_bytes)
            )


if __name__ == "__main__":
    serve()
