"""The command line: each command parses, calls the Catalog method of its name, and prints."""

import gc
from typing import NoReturn


def main() -> NoReturn:
    """Run the command line, and exit with its code."""
    gc.set_threshold(50_000)  # a command is mostly imports and tables, which make no garbage
    from . import app

    app.main()
