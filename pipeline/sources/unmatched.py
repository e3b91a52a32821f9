"""Finding each `exclude` that matches nothing, since a misspelt one hides nothing."""

import os
from collections import deque
from collections.abc import Iterator
from copy import copy
from itertools import tee

from ...schemas.runs import Problem
from ...schemas.settings import CONFIG_NAME, Settings
from ..files.globs import any_glob_matcher, fixed_start, folders_above
from .mounts import is_there
from .nesting import is_passed_over, nestings
from .paths import tidy_path
from .selection import Selection


def exclude_problems(settings: Settings) -> list[Problem]:
    """Report each glob that matches no file or folder of its source, with the likely mistake."""
    messages = []
    for source in settings.sources.values():
        if source.exclude and not source.path:
            messages.append(f"source `{source.name}` has no `path`, so its `exclude` hides nothing")
        elif source.exclude and is_there(settings, source.name):
            messages += _unmatched(Selection(settings, source, nestings(settings)))
    return [Problem(CONFIG_NAME, message) for message in messages]


def _unmatched(selection: Selection) -> Iterator[str]:
    source, unopened = selection.source, set[str]()
    # Each copy starts from the first path, and folders are read only as far as one needs.
    (paths,) = tee(_walk(selection, unopened), 1)

    def is_matched(glob: str) -> bool:
        if any(map(any_glob_matcher((glob,)), copy(paths))):
            return True
        return not unopened.isdisjoint(folders_above(fixed_start(glob)))

    for glob in source.exclude:
        if glob.startswith(("!", "#")) or is_matched(glob):
            continue
        # What is left of it without each ending of the source's own path.
        own = f"{tidy_path(os.path.abspath(selection.root))}/"
        starts = [own[at + 1 :] for at, letter in enumerate(own[:-1]) if letter == "/"]
        bare = glob.lstrip("./~")
        shorter = [bare.removeprefix(start) for start in starts if bare.startswith(start)]
        in_any_case = any_glob_matcher((glob.lower(),))
        if meant := next(filter(is_matched, filter(None, shorter)), None):
            advice = f"A glob starts from the source's own folder, so write `{meant}`"
        elif meant := next((path for path in copy(paths) if in_any_case(path.lower())), None):
            advice = f"Letter case counts, and the source has `{meant}`"
        else:
            advice = "Write it as in .gitignore, from the folder of the source, or remove it"
        yield (
            f"`{glob}` in the `exclude` of source `{source.name}` matches no file, "
            f"so it hides nothing. {advice}"
        )


def _walk(selection: Selection, unopened: set[str]) -> Iterator[str]:
    """Yield the path of every file and folder, outermost first. A folder's ends in `/`.

    A folder that a sync does not enter is not entered here either, but added to `unopened`.
    """
    if not selection.root.is_dir():
        yield tidy_path(selection.root.name)
        return
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(f"{selection.root}/{folder}") as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError:
            unopened.add(tidy_path(folder))
            continue
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            yield (path := tidy_path(file := folder + entry.name + "/" * is_folder))
            if is_folder:
                is_left_out = not selection.is_in_another(path) and selection.leaves_out(file)
                if is_left_out or entry.is_symlink() or is_passed_over(entry.name):
                    unopened.add(path)
                else:
                    folders.append(file)
