"""The files of a wiki that are not Markdown, as far as the caller may know of them."""

import os
import posixpath
from collections import defaultdict

from ..files.globs import folders_above
from ..files.languages import without_language
from ..formats.table import MARKDOWN
from ..sources.nesting import innermost, is_passed_over
from ..sources.paths import tidy_path
from .reading import PageReader


class Attachments:
    """Lists them once. Paths start from the wiki's folder."""

    def __init__(self, reader: PageReader, name: str) -> None:
        self._reader, self._name = reader, name
        # Each file as the disk spells it, by its path.
        self.files: dict[str, str] = {}
        # Folders that are not looked into: symlinks, and those that cannot be read.
        self._closed: list[str] = []
        root = reader.selections[name].root
        self._is_listed = os.path.isdir(root) and name not in reader.from_index
        if self._is_listed:
            self._walk(str(root))
        self.folders = {folder for path in self.files for folder in folders_above(path)}
        # A site gives a translation the files of its original.
        self.in_any_language = set(map(without_language, self.files))
        # By the file's name in lower case, with its ending and without.
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.files):
            name = posixpath.basename(path).lower()
            for key in {name, posixpath.splitext(name)[0]}:
                self.by_name[key].append(path)

    def owner(self, path: str) -> tuple[str, str]:
        """Return the innermost source that has a path, and the path in that source."""
        return innermost(self._reader.nested, self._name, path)

    def ending_in(self, target: str) -> list[str]:
        """List the files whose paths end as the target does, in any letter case."""
        ending = f"/{target.lower()}"
        named = self.by_name.get(ending.rpartition("/")[2], ())
        return [path for path in named if f"/{path.lower()}".endswith(ending)]

    def is_unknown(self, path: str) -> bool:
        """Tell whether a path is one that is never looked at, so that nothing can be said of it.

        The answer does not depend on whether a file is there, or it would tell of excluded ones.
        """
        if not self._is_listed or any(map(is_passed_over, path.split("/"))):  # `..` is one
            return True
        source, inner = self.owner(path)
        is_closed = path.startswith(tuple(self._closed))
        return is_closed or self._reader.selections[source].leaves_out(inner)

    def _walk(self, root: str) -> None:
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(f"{root}/{folder}") as entries:
                    others = [e for e in entries if not e.name.lower().endswith(MARKDOWN.endings)]
            except OSError:
                self._closed.append(tidy_path(folder))
                continue
            for entry in others:
                file = folder + entry.name + "/" * os.path.isdir(entry)
                source, inner = self.owner(path := tidy_path(file))
                if is_passed_over(entry.name):
                    continue
                if file.endswith("/"):
                    if not entry.is_symlink():
                        folders.append(file)
                    elif self._reader.allows(source, inner):
                        self._closed.append(path)
                elif not self.is_unknown(path) and self._reader.allows(source, inner):
                    self.files[path] = file
