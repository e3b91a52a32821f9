"""Asking git when files were last committed. If git is missing or refuses, it knows of none.

A repository's own settings may name programs to run. These commands read only commits and trees,
never the working files, so no filter, monitor or hook has a part in them, and nothing is fetched.
"""

import hashlib
import os
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress

from ...schemas.errors import InputError
from .local import read_file

_SAFELY = (
    *("--no-pager", "--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "log.follow=false", "-c", "log.showSignature=false"),
)
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
_RAW_CHANGES = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-abbrev", "--relative", "-z")
_TIME_LIMIT_S = 120
# More files than this are asked for by their folder.
_FEW_FILES = 100

# The id of a file's content at its last commit, and that commit's time in seconds since 1970.
LastCommit = tuple[str, int]


def last_commits(folder: str, files: Collection[str]) -> dict[str, LastCommit]:
    """Find the last commit of each tracked file. Check with `is_content_of` that it is unchanged.

    A shallow clone gives its oldest commit for what is older than that.
    """
    is_few = len(files) <= _FEW_FILES
    tree = git_output(folder, "ls-tree", "-r", "-z", "HEAD", "--", *(files if is_few else ["."]))
    rows = (row.partition("\t") for row in os.fsdecode(tree).split("\0"))
    wanted = set(files)
    blobs = {file: entry.rpartition(" ")[2] for entry, _, file in rows if file in wanted}
    if is_few:  # so that an edited page costs no walk through the history
        blobs = {f: blob for f, blob in blobs.items() if has_content(f"{folder}/{f}", blob)}
    found: dict[str, LastCommit] = {}
    if not blobs:
        return found
    options = "--raw", "-c", "--root", "--format=%at", "--no-color", "--no-notes", *_RAW_CHANGES
    paths = blobs if is_few else ["."]
    with closing(_output(folder, "log", *options, "HEAD", "--", *paths)) as output:
        seconds, fields = 0, _fields(output)
        for field in fields:
            if not field.startswith(":"):
                seconds = int(field) if field.isdigit() else seconds
            elif blobs.get(file := next(fields, "")) == field.rsplit(" ", 2)[-2]:
                found[file] = blobs.pop(file), seconds
                if not blobs:
                    break
    return found


def committed_between(folder: str, earlier: str, later: str) -> set[str]:
    """List the files in a folder that differ between two commits. With no `earlier`, list all."""
    command = ("diff-tree", *_RAW_CHANGES, earlier) if earlier else ("ls-tree", "-z")
    names = git_output(folder, command[0], "-r", "--name-only", *command[1:], later)
    return set(os.fsdecode(names).split("\0")) - {""}


def is_content_of(blob: str, content: bytes) -> bool:
    """Tell whether git would give these bytes that id. A checkout may have other line ends."""

    def id_of(data: bytes) -> str:
        digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", usedforsecurity=False)
        digest.update(b"blob %d\0%b" % (len(data), data))
        return digest.hexdigest()

    return id_of(content) == blob or id_of(content.replace(b"\r\n", b"\n")) == blob


def has_content(path: str, blob: str) -> bool:
    """Tell whether git would give a file that id now."""
    with suppress(InputError):
        return is_content_of(blob, read_file(path, "wiki")[0])
    return False


def git_output(folder: str, *arguments: str) -> bytes:
    """Return what a git command prints."""
    return b"".join(_output(folder, *arguments))


def _output(folder: str, *arguments: str) -> Generator[bytes, None, None]:
    """Yield what a git command prints, and stop it when no more is wanted."""
    from subprocess import DEVNULL, PIPE, Popen
    from threading import Timer

    # In a hook, git's variables name the hook's repository, which may be another.
    kept = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith("GIT_CONFIG")}
    command = ["git", "-C", folder, *_SAFELY, *arguments]
    with (
        suppress(OSError),
        Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, env=kept | _NO_FETCH) as git,
    ):
        assert git.stdout
        limit = Timer(_TIME_LIMIT_S, git.kill)
        limit.start()
        try:
            while piece := os.read(git.stdout.fileno(), 1 << 16):
                yield piece
        finally:
            limit.cancel()
            git.kill()


def _fields(output: Iterator[bytes]) -> Iterator[str]:
    """Cut output at its NUL bytes. A line end stands between a commit and its first change."""
    rest = b""
    for piece in output:
        whole, end, rest = (rest + piece).rpartition(b"\0")
        if end:
            yield from os.fsdecode(whole).removeprefix("\n").replace("\0\n", "\0").split("\0")
