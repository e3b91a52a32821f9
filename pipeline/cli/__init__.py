"""The command line: each command parses, calls the Catalog method of its name, and prints."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

from .own_modules import OwnModuleFinder


def main() -> NoReturn:
    """Run the command line, and exit with its code."""
    gc.set_threshold(50_000)  # a command is mostly imports and tables, which make no garbage
    from . import app

    app.main()


def run() -> None:
    """Be the `mulu` program: `main`, in a process that then ends without freeing each object."""
    codes: list[int] = []

    @atexit.register  # before any other, so it runs after them all, and after threads have ended
    def end_at_once() -> None:
        with suppress(OSError, ValueError, IndexError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(codes[0])

    sys.meta_path.insert(0, OwnModuleFinder())
    try:
        main()
    except SystemExit as ending:
        if isinstance(ending.code, int):
            codes.append(ending.code)
        raise
