"""Globs over the paths inside a source, as .gitignore reads them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import accumulate

from ...schemas.errors import UsageError

_SYNTAX = re.compile(r"\[.*\]|[*?\\/\[]|\s+$")


def _tidy(glob: str) -> str:
    return re.sub(r"^\./", "/", unicodedata.normalize("NFC", glob))


def _escaped(glob: str) -> str:
    return "\\" + glob if glob.startswith(("!", "#")) else glob


@lru_cache(maxsize=4096)
def glob_matcher(*patterns: str) -> Callable[[str], bool]:
    """Compile the lines of a .gitignore file. A folder is tested with a `/` at its end."""
    if not patterns:
        return lambda _: False
    from pathspec import PathSpec

    try:
        spec = PathSpec.from_lines("gitignore", map(_tidy, patterns))
    except (ValueError, re.error) as error:
        raise UsageError(f"{' '.join(patterns)} is not a valid glob: {error}") from None
    return spec.match_file


@lru_cache(maxsize=256)
def any_glob_matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Compile globs of which none negates another, and none is a comment.

    pathspec is slow to import, so that waits for a path with a glob's longest literal text in it.
    """
    escaped = list(map(_escaped, globs))
    literals = [longest_literal(_tidy(glob)) for glob in globs]

    def matches(path: str) -> bool:
        # A live source's records have no path, and belong only to a glob that takes everything.
        return any(map(path.__contains__, literals)) and glob_matcher(*escaped)(path or "\0")

    return matches


def longest_literal(glob: str) -> str:
    """Return the longest plain text in a glob. Every path that it matches has that text.

    A folder's name keeps its slash, so that `trash/` is not found in `trash.md`.
    """
    *texts, last = _SYNTAX.split(glob.removesuffix("/"))
    return max([*texts, last + "/" * bool(last and glob.endswith("/"))], key=len)


def names_a_folder(glob: str) -> bool:
    """Tell whether a glob plainly takes a folder or all that is in it, and so names no file."""
    return glob.endswith(("/", "/*", "/**"))


def glob_parts(glob: str) -> list[str]:
    """Cut a glob at its slashes, with `**` wherever .gitignore's rules imply any folders.

    A blank glob has no parts. Raises UsageError if it is not valid.
    """
    glob_matcher(_escaped(glob))
    glob = _tidy(_escaped(glob))
    if not (glob := glob if glob.endswith("\\ ") else glob.rstrip()):
        return []
    parts = glob.removeprefix("/").split("/")
    if "/" not in glob.removesuffix("/"):  # a name, which matches at any depth
        parts.insert(0, "**")
    parts[-1] = parts[-1] or "**"
    parts = [part for at, part in enumerate(parts) if parts[at : at + 2] != ["**", "**"]]
    is_any_folder = parts == ["**"] and glob.endswith("*/")
    return ["**", "*", "**"] if is_any_folder else parts


def fixed_start(glob: str) -> str:
    """Return the folders that every match of a glob starts with, if there are any."""
    glob = _tidy(glob)
    # Without a slash before its end, a glob matches in any folder.
    start = re.match(r"/?((?:[^*?\[\\/\s][^*?\[\\/]*/)*)", glob)
    return start[1] if start and "/" in glob.rstrip().rstrip("/") else ""


def folders_above(path: str) -> list[str]:
    """Return `a/` and `a/b/` for `a/b/c.md`."""
    return list(accumulate(f"{folder}/" for folder in path.split("/")[:-1]))


def globs_inside(folder: str, glob: str) -> list[str]:
    """Return globs that match a path just when `glob` matches it with `folder` put before it.

    `folder` is empty, or ends in `/`.
    """
    glob = re.sub(r"(?<!\\)\s+$", "", _tidy(glob))
    end = "/" * (glob.endswith("/") and not glob.endswith("/**/"))  # as pathspec reads it
    parts = glob.strip("/").split("/")
    if not folder or parts == [""]:
        return [glob]
    if "/" not in glob.removesuffix("/"):  # a name, which matches at any depth
        parts.insert(0, "**")
    # How many of the glob's parts the folders so far may have used up.
    used = {0}
    for name in folder.split("/")[:-1]:
        for at, part in enumerate(parts[:-1]):
            used |= {at + 1} if at in used and part == "**" else set()
        fitting = [at for at in used if any_glob_matcher((f"/{parts[at]}",))(name)]
        used = {at + 1 for at in fitting} | {at for at in used if parts[at] == "**"}
        if parts[-1] == "*" and not end:  # which takes nothing inside a folder that it matches
            used.discard(len(parts))
        if len(parts) in used:
            return ["**"]
    return [f"/{'/'.join(parts[at:])}{end}" for at in sorted(used)]


def hiding(globs: Iterable[str]) -> tuple[str, ...]:
    """Return globs for use in hiding files: as in git, `hr/*` then hides `hr/old/pay.md` too."""
    return tuple(g if g.startswith("!") else re.sub(r"/\*\s*$", "/**", g) for g in globs)


def literal_glob(path: str) -> str:
    """Return the glob that matches only this path, or what is inside this folder."""
    return "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", path)
