"""Sources that lie inside others of their kind. A file is indexed once, in the innermost."""

import os
from collections.abc import Iterable
from itertools import permutations

from ...schemas.quick_classes import NamedTuple
from ...schemas.settings import Settings, Source
from ..files.globs import glob_matcher, hiding


class Nesting(NamedTuple):
    """One source inside another. Of two with the same path, the first counts as the inner."""

    outer: Source
    inner: Source
    # What comes before an inner path to make it an outer one: empty, or with a `/` at its end.
    folder: str
    # The inner source's file, if it is only one.
    file: str

    @property
    def is_same_folder(self) -> bool:
        """Whether the two share a folder. Each then holds the files that it does not exclude."""
        return not (self.folder or self.file)

    @property
    def any_path(self) -> str:
        """An outer path that only a glob for the whole of the inner source matches."""
        return self.folder + (self.file or "\0")

    def inner_path(self, path: str) -> str | None:
        """Return the inner source's path for one of the outer's, or None if it is not in there."""
        rest = path.removeprefix(self.folder)
        if not path.startswith(self.folder) or rest != (self.file or rest):
            return None
        return None if self.is_same_folder and _excludes(self.inner, rest) else rest


def innermost(nested: Iterable[Nesting], source: str, path: str) -> tuple[str, str]:
    """Return the source that indexes one of `source`'s paths, and the path in that source."""
    inside = (nesting for nesting in nested if nesting.outer.name == source)
    places = [(n.inner.name, inner) for n in inside if (inner := n.inner_path(path))]
    return min(places, key=lambda place: len(place[1]), default=(source, path))


def _excludes(source: Source, path: str) -> bool:
    return glob_matcher(*hiding(source.exclude))(path)


def is_passed_over(name: str) -> bool:
    """Tell whether a file or folder of this name is never read, whatever the settings."""
    return name[:1] == "." or name == "node_modules"


def nestings(settings: Settings) -> list[Nesting]:
    """Find each pair of sources that hold the same files.

    A source that the outer one leaves out whole, as by `exclude`, stands by itself.
    """
    local = [source for source in settings.sources.values() if source.path]
    if len({source.kind for source in local}) == len(local):
        return []
    from .paths import tidy_path

    roots = [os.path.realpath(settings.resolve(source.path or "")) for source in local]
    found = []
    for (at, outer), (inner_at, inner) in permutations(enumerate(local), 2):
        above, root = roots[at], roots[inner_at]
        is_inside = inner_at < at if root == above else root.startswith(os.path.join(above, ""))
        if outer.kind != inner.kind or not is_inside:
            continue
        rest = tidy_path(root[len(above) :].lstrip("/"))
        if os.path.isfile(root):
            file = tidy_path(os.path.basename(root))
            nesting = Nesting(outer, inner, rest.removesuffix(file), file)
        else:
            nesting = Nesting(outer, inner, rest and f"{rest}/", "")
        is_left_out = any(map(is_passed_over, rest.split("/")))
        if not (is_left_out or _excludes(outer, nesting.any_path)):
            found.append(nesting)
    return found
