"""The files and folders that `mulu sync PATH...` names, as paths inside the sources."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...schemas.errors import IndexUnavailableError, UsageError
from ...schemas.settings import CONFIG_NAME, Settings
from ..files.languages import without_language
from ..index.store import InSource
from ..sources import gitignore
from ..sources.paths import tidy_path

# For each source, paths as the disk spells them. An empty path is the whole source.
Scope = dict[str, list[str]]


def scope_of(settings: Settings, paths: Iterable[str | os.PathLike[str]]) -> Scope:
    """Find the sources that hold each path, which need not exist any more.

    A relative path starts from the current folder or, failing that, from that of mulu.toml.
    """
    scope: Scope = {}
    for path in paths:
        given = os.path.expanduser(path)
        readings = [os.path.abspath(given), os.path.abspath(settings.folder / given)]
        found = {each: places for each in readings if (places := list(_places(settings, each)))}
        if not given or not found:
            raise UsageError(
                f"`{path}` is in no source of {settings.folder / CONFIG_NAME}. "
                + _way_out(settings, given)
            )
        existing = [each for each in found if os.path.lexists(each)]
        for source, inner in (place for each in existing[:1] or found for place in found[each]):
            scope.setdefault(source, []).append(inner)
    if settings.engine and settings.policy:
        for source in scope:
            scope[source] += _gone_paths(settings, source)
    return {source: sorted(set(inner)) for source, inner in scope.items()}


def _gone_paths(settings: Settings, source: str) -> list[str]:
    """List the files that a policy hides here because they have gone.

    A reader of the cluster may lack the folder, and then only a sync can tell it that they have.
    """
    from ..access.visibility import Visibility
    from ..index.engines import open_reader

    try:
        return Visibility(open_reader(settings)).gone_files(settings, source).paths()
    except IndexUnavailableError:  # so the run will look at every file
        return []


def _way_out(settings: Settings, given: str) -> str:
    """Name the file that was meant, if the path is one from a source's own folder, or an id."""
    for source in settings.sources.values():
        if source.path and (inner := given.removeprefix(f"{source.name}:")):
            meant = os.path.join(source.path, inner)
            if not os.path.isabs(inner) and os.path.lexists(settings.resolve(meant)):
                return f"Start with the source's folder: `{meant}`."
    return "Check the path, which starts from the current folder, or add it with `mulu add`."


def _places(settings: Settings, path: str) -> Iterator[InSource]:
    """Yield each source that the absolute path lies in or holds, with the path inside it."""
    folder, name = os.path.split(path)
    spellings = [Path(path), Path(os.path.realpath(folder), name), Path(os.path.realpath(path))]
    for source in settings.sources.values():
        if source.path is None:
            continue
        written = settings.resolve(source.path)
        roots = [Path(os.path.abspath(written)), Path(os.path.realpath(written))]
        for spelling, root in ((s, r) for s in spellings for r in roots):
            # The .gitignore of a source further out holds here too.
            is_outer_rules = name == gitignore.FILE_NAME and parts_inside(root, spelling.parent)
            if is_outer_rules or parts_inside(root, spelling) is not None:
                yield source.name, ""
                break
            if inner := parts_inside(spelling, root):
                # A .gitignore decides on everything in its folder.
                is_rules = source.gitignore and inner[-1] == gitignore.FILE_NAME
                yield source.name, "/".join(inner[:-1] if is_rules else inner)
                break


def parts_inside(path: str | Path, folder: str | Path) -> tuple[str, ...] | None:
    """Return the parts of an absolute path that follow a folder, or None if it is not inside.

    The two may spell the folder in another case or Unicode form, if the file system takes both
    for the same, as that of macOS does.
    """
    parts, own = Path(path).parts, Path(folder).parts
    start, rest = parts[: len(own)], parts[len(own) :]
    if start == own:
        return rest
    with suppress(OSError):
        is_alike = tidy_path("/".join(start)).casefold() == tidy_path("/".join(own)).casefold()
        if is_alike and os.path.samefile(Path(*start), folder):
            return rest
    return None


def translation_key(file: str) -> str:
    """Return what a file has in common with its translations. The file table is sorted by it."""
    return without_language(tidy_path(file))


def key_prefixes(scope: Scope) -> list[InSource]:
    """Return the starts of the translation keys of the scope's files, and so of their originals."""
    return [
        (source, translation_key(path + end) if path else "")
        for source, paths in scope.items()
        for path in paths
        for end in ("", "/")
    ]


def covers(paths: Iterable[str], file: str) -> bool:
    """Tell whether the file is one of the paths, or inside one."""
    inside = tidy_path(file) + "/"
    return any(not path or inside.startswith(tidy_path(path) + "/") for path in paths)
