"""The indexed files that the owner has left out since the last sync, where no glob tells it.

A .gitignore may have a new line, an `exclude` may name the file that one is a copy of, or a file
may have been moved to a place that is left out. These hold with or without a policy.
"""

import os
import stat
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from ...schemas.errors import InputError
from ...schemas.record import content_hash
from ...schemas.settings import Settings
from ..files.decoding import decode
from ..files.globs import folders_above, longest_literal, names_a_folder
from ..sources.local import locate, read_file
from ..sources.nesting import nestings


class LeftOutFiles:
    """One local source's rules for leaving files out, as they are at each call."""

    def __init__(self, settings: Settings, name: str) -> None:
        self.settings, self._source = settings, settings.sources[name]
        self.root, self._nested = settings.resolve(self._source.path or ""), nestings(settings)
        outers = [n for n in self._nested if n.inner.name == name and not n.is_same_folder]
        # Each source whose rules hold here, with the path from its folder to this one's.
        holders = [(self._source, ""), *((n.outer, n.folder) for n in outers)]
        self._ignoring = [
            (f"{settings.resolve(source.path or '')}/", start)
            for source, start in holders
            if source.gitignore
        ]
        # A new .gitignore of an outer source changes one of these.
        self.outer_folders = [
            root + above
            for root, start in self._ignoring
            for above in ("", *folders_above(start))[:-1]
        ]
        globs = [glob for source, _ in holders for glob in source.exclude]
        self._excludes_files = not all(map(names_a_folder, globs))

    def rule_files(self, paths: Iterable[str]) -> list[str]:
        """Return where each .gitignore is that may name one of these paths."""
        inner = {path[: path.rfind("/") + 1] for path in paths}
        places = {
            f"{root}{above}.gitignore"
            for root, start in self._ignoring
            for folder in inner
            for above in ("", *folders_above(start + folder))
        }
        return [place for place in places if os.access(place, os.F_OK)]

    def among(self, targets: Mapping[str, str], rule_files: list[str]) -> list[str]:
        """Return the paths that are left out. Each comes with its symlink's target, if any."""
        candidates = self._candidates({*targets, *filter(None, targets.values())}, rule_files)
        if not candidates:
            return []
        from ..sources.selection import Selection

        selection = Selection(self.settings, self._source, self._nested)
        left_out = {path for path in candidates if selection.leaves_out(path, unreadable=False)}
        return [path for path, target in targets.items() if path in left_out or target in left_out]

    def may_hide(self, paths: list[str]) -> bool:
        """Tell whether one of a few paths has gone, is left out, or goes through a symlink."""
        folders = {folder[:-1] for path in paths for folder in folders_above(path)}
        for path in (*paths, *folders):
            try:
                if stat.S_ISLNK(os.lstat(f"{self.root}/{path}").st_mode):
                    return True
            except NotADirectoryError:
                if not os.path.isfile(self.root):  # or else the source is that one file
                    return True
            except OSError:
                return True
        return bool(self.among(dict.fromkeys(paths, ""), self.rule_files(paths)))

    def _candidates(self, paths: set[str], rule_files: list[str]) -> set[str]:
        """Narrow paths down by plain text, since to compile and try globs is slow."""
        candidates: set[str] = set()
        if self._excludes_files:
            from ..files.copies import originals

            candidates.update(filter(originals, paths))
        texts = {text for place in rule_files for text in _plain_texts(place)}
        starts = "\n".join(start for _, start in self._ignoring)
        every = "\n".join(paths) if texts else ""
        for text in texts:
            if text in starts:
                return paths
            if text in every:
                candidates.update(path for path in paths if text in path)
        return candidates


def moved_out_of_sight(settings: Settings, hashes: Mapping[str, str]) -> list[str]:
    """Of some paths that have gone, return those whose name or bytes a left-out file has now.

    Each path comes with the hash of its file.
    """
    from ..sources.listing import list_files
    from ..sources.paths import tidy_path
    from ..sources.selection import selections, unfiltered_selections

    filtered, endings = selections(settings), tuple(os.path.splitext(p)[1] for p in hashes)
    names, contents = set(), set()
    for name, selection in unfiltered_selections(settings).items():
        with suppress(OSError):
            every, kept = list_files(selection).files, list_files(filtered[name]).files
            for file in every.keys() - kept.keys():
                names.add(os.path.basename(tidy_path(file)))
                if file.endswith(endings):
                    location = locate(selection.root, file)
                    contents.add(_hash(location, selection.source.kind, every[file]))
    return [p for p, hash in hashes.items() if os.path.basename(p) in names or hash in contents]


@lru_cache(maxsize=20_000)
def _hash(location: str, kind: str, signature: str) -> str | None:
    with suppress(InputError):
        return content_hash(read_file(location, kind)[0])
    return None


def _plain_texts(rule_file: str) -> frozenset[str]:
    """Return, for each line of a .gitignore that ignores, some text that all its matches have."""
    with suppress(InputError):
        return _texts_in(read_file(rule_file, "wiki")[0])
    return frozenset()


@lru_cache(maxsize=256)
def _texts_in(content: bytes) -> frozenset[str]:
    lines = [line.strip() for line in unicodedata.normalize("NFC", decode(content)).split("\n")]
    ignoring = [line for line in lines if line and line[0] not in "#!"]
    return frozenset(map(longest_literal, ignoring))
