"""Finding a folder's git checkout and its commit. Every sync asks, so git's own files are read."""

import os
import re
from contextlib import suppress

from ...schemas.quick_classes import NamedTuple

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_MAX_FILE_BYTES = 50_000_000


class Checkout(NamedTuple):
    """A working tree, and the folder that has its `HEAD`."""

    top: str
    git_folder: str

    def commit(self) -> str:
        """Return the commit that is checked out, or "" if there is none."""
        head = _text(f"{self.git_folder}/HEAD")
        if head.startswith("ref: "):
            ref = head.removeprefix("ref: ")
            shared = os.path.join(self.git_folder, _text(f"{self.git_folder}/commondir"))
            head = _text(os.path.join(shared, ref))
            if not head and os.path.isdir(os.path.join(shared, "reftable")):
                from .git import git_output

                head = git_output(self.top, "rev-parse", "HEAD").decode().strip()
            elif not head:
                packed = _text(os.path.join(shared, "packed-refs")) + "\n"
                head = packed[: max(packed.find(f" {ref}\n"), 0)].rpartition("\n")[2]
        return head if _COMMIT.fullmatch(head) else ""

    def last_touched_ns(self) -> int:
        """Return when git last wrote or staged files here. It has not seen any later change."""
        with suppress(OSError):
            return os.stat(f"{self.git_folder}/index").st_mtime_ns
        return 0


def checkout_of(folder: str, known: dict[str, Checkout | None]) -> Checkout | None:
    """Find the innermost checkout that holds a folder, by its real path. `known` is a cache."""
    passed, found = [], None
    while folder not in known:
        passed.append(folder)
        if os.access(mark := f"{folder}/.git", os.F_OK):
            # In a submodule or a second working tree, it is a file that names the folder.
            found = Checkout(
                folder, os.path.join(folder, _text(mark).removeprefix("gitdir: ") or mark)
            )
            break
        if folder == (folder := os.path.dirname(folder)):
            break
    else:
        found = known[folder]
    known.update(dict.fromkeys(passed, found))
    return found


def _text(path: str) -> str:
    """Read a small file, or give "" for what is none. A pipe would never end."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and (size := os.path.getsize(path)) < _MAX_FILE_BYTES:
            with open(path, "rb") as file:
                return os.fsdecode(file.read(size)).strip()
    return ""
