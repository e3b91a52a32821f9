"""Making `.mulu/`, which holds the text of every source and so must stay private."""

from contextlib import suppress
from pathlib import Path

# The subfolder of `expiring.py`, which a sync loads only if there is one.
EXPIRING_NAME = "expiring"
_IGNORE_ALL = b"# mulu's index holds the text of every source. Do not commit it.\n*\n"


def make_state_folder(state: Path) -> None:
    """Make the folder, for its owner alone, and have git ignore it. Raises OSError.

    Everything that writes into the folder calls this first.
    """
    state.mkdir(mode=0o700, exist_ok=True)
    rules = state / ".gitignore"
    # A full disk is for the writer to report, and may leave the file empty until the next call.
    with suppress(OSError):
        if not (rules.exists() and rules.stat().st_size):
            rules.write_bytes(_IGNORE_ALL)
