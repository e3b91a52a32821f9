"""Which of the files under a source's folder are part of the source."""

import errno
import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...schemas.errors import InputError
from ...schemas.settings import Settings, Source
from ..files.decoding import decode
from ..files.globs import folders_above, glob_matcher, hiding, names_a_folder
from . import gitignore
from .local import read_file
from .nesting import Nesting, is_passed_over, nestings
from .paths import tidy_path


class Selection:
    """One source's `exclude` and .gitignore files, and those of the sources that it lies inside.

    Paths start from the source's folder, as the disk spells them, and a folder's ends in `/`.
    Each .gitignore is read once.
    """

    def __init__(self, settings: Settings, source: Source, nested: Sequence[Nesting]) -> None:
        """`nested` is what `nestings` gives."""
        self.source, self.root = source, settings.resolve(source.path or "")
        self._is_excluded = glob_matcher(*hiding(source.exclude))
        # A `!` pattern may bring back a file inside an excluded folder.
        self._prunes = not any(pattern.startswith("!") for pattern in source.exclude)
        self._is_brought_back = glob_matcher(*(g[1:] for g in source.exclude if g.startswith("!")))
        self._excludes_files = not all(map(names_a_folder, source.exclude))
        self._rules: dict[str, tuple[gitignore.Rule, ...]] = {}
        self._inners = [n for n in nested if n.outer.name == source.name]
        outers = [
            (Selection(settings, n.outer, ()), n)
            for n in nested
            if n.inner.name == source.name and not n.is_same_folder
        ]
        self._outers = [(o, n.folder) for o, n in outers if not o.leaves_out(n.any_path)]

    def has_rules_in(self, folder: str, names: Collection[str]) -> bool:
        """Tell whether `skips` can hold for anything in a folder that has these names.

        Raises OSError if its .gitignore cannot be read.
        """
        rules = self._rules_in(folder, gitignore.FILE_NAME in names)
        return bool(rules or self.source.exclude or self._inners or self._outers)

    def skips(self, file: str) -> bool:
        """Tell whether a rule names this file or folder, in a folder that is itself read.

        Raises OSError if a .gitignore above it cannot be read.
        """
        path, is_folder = tidy_path(file), file.endswith("/")
        if (self._prunes or not is_folder) and self._is_excluded(path):
            return True
        if self._excludes_files and not is_folder and self._is_copy_of_excluded(path):
            return True
        rules = self._rules_in(file[: file.rfind("/", 0, -1) + 1])
        if rules and gitignore.is_ignored(rules, path):
            return True
        if self._inners and self.is_in_another(path):
            return True
        return any(outer.skips(folder + file) for outer, folder in self._outers)

    def is_in_another(self, path: str) -> bool:
        """Tell whether a source inside this one has the path instead."""
        inners = (n for n in self._inners if not (n.is_same_folder and path.endswith("/")))
        return any(nesting.inner_path(path) is not None for nesting in inners)

    def leaves_out(self, file: str, unreadable: bool = True) -> bool:
        """Tell whether a rule names this file or folder, or a folder above it.

        `unreadable` is the answer where a .gitignore cannot be read.
        """
        try:
            return any(map(self.skips, dict.fromkeys([*folders_above(file), file])))
        except OSError:
            return unreadable

    def leaves_out_target(self, target: str, unreadable: bool = True) -> bool:
        """Tell whether a symlink to this real path must not be followed."""
        return any(map(is_passed_over, target.split("/"))) or self.leaves_out(target, unreadable)

    def _is_copy_of_excluded(self, path: str) -> bool:
        """Tell whether a file is named as a second version of an excluded one, as a deny does."""
        from ..files.copies import originals

        return any(map(self._is_excluded, originals(path))) and not self._is_brought_back(path)

    def _rules_in(self, folder: str, has_file: bool | None = None) -> tuple[gitignore.Rule, ...]:
        """Return the .gitignore rules that hold in a folder, outermost first."""
        if not self.source.gitignore:
            return ()
        if (rules := self._rules.get(folder)) is None:
            rules = self._rules_in(folder[: folder.rfind("/", 0, -1) + 1]) if folder else ()
            location = f"{self.root}/{folder}{gitignore.FILE_NAME}"
            if os.path.lexists(location) if has_file is None else has_file:
                try:
                    text = decode(read_file(location, "wiki")[0])
                except InputError as error:
                    raise OSError(errno.EIO, f"its .gitignore is unusable: {error}") from None
                rules += gitignore.parse_rules(tidy_path(folder), text)
            self._rules[folder] = rules
        return rules


def selections(settings: Settings) -> dict[str, Selection]:
    """Return the selection of each source that has a path, by its name."""
    nested = nestings(settings)
    return {s.name: Selection(settings, s, nested) for s in settings.sources.values() if s.path}


def unfiltered_selections(settings: Settings) -> dict[str, Selection]:
    """Return the selections that there would be with no `exclude` and no .gitignore."""
    sources = {n: replace(s, exclude=[], gitignore=False) for n, s in settings.sources.items()}
    return selections(replace(settings, sources=sources))
