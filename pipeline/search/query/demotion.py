"""Which files are stale material: those that their source's `demote` globs match."""

import re
from abc import ABC, abstractmethod
from functools import lru_cache

from ....schemas import fields
from ....schemas.query import Node, OneOf, PathGlob, Term, all_of, any_of
from ....schemas.settings import Source
from ...files.copies import CONFLICT_GLOBS, copy_mark
from ...files.globs import any_glob_matcher, literal_glob
from ...index.engine import Search
from .statistics import Statistics

# What a source demotes unless it says otherwise.
STALE_FILES = (
    *CONFLICT_GLOBS,
    # Editors' backups. Hidden folders, such as `.history`, are never indexed.
    *("**/logseq/bak/", "**/logseq/version-files/", "*.bak.*", "*.backup.*", "*.orig.*"),
    # Recycle bins and snapshots: QOwnNotes, VNote, Windows, Synology and QNAP.
    *("/trash/", "*_recycle_bin/", "$RECYCLE.BIN/", "[#]recycle/", "[#]snapshot/", "@Recycle/"),
)
# And in an llm-wiki, under the folder that holds it.
LLM_WIKI_FILES = ("raw/", "_archive/", "index.md", "log.md", "log-[0-9]*.md", "SCHEMA.md")

_IN_AN_LLM_WIKI = re.compile(r"((?:[^/]+/)??)(?:raw/|_archive/|(?:index|log[-\d]*|SCHEMA)\.md$)")
LLM_WIKI_MARKS = ("log.md", "SCHEMA.md", "index.md", "concepts/", "entities/", "raw/")
_MARKS_NEEDED = 3


class PathDemotion(ABC):
    """Tells stale files from current ones, by their paths. A subclass knows which files exist."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources

    def globs(self, source: str, path: str) -> tuple[str, ...]:
        """Return the globs of a source that can demote this path."""
        if (stated := self._sources[source].demote) is not None:
            return tuple(stated)
        if (found := _IN_AN_LLM_WIKI.match(path)) and self._is_llm_wiki(source, found[1]):
            return STALE_FILES + tuple(literal_glob(found[1]) + glob for glob in LLM_WIKI_FILES)
        return (literal_glob(path),) if self._is_a_copy(source, path) else STALE_FILES

    def applies(self, source: str, path: str) -> bool:
        """Tell whether a file is demoted."""
        if self._sources[source].demote is None and _looks_current(path):
            return False
        return any_glob_matcher(self.globs(source, path))(path)

    def node(self, files: list[tuple[str, str]]) -> Node:
        """Match these demoted files, each a source and a path, and all others like them."""
        scopes = dict.fromkeys((source, self.globs(source, path)) for source, path in files)
        return any_of(all_of([Term(fields.SOURCE, s), PathGlob(globs)]) for s, globs in scopes)

    def _is_a_copy(self, source: str, path: str) -> bool:
        """Tell whether a file's name is another file's, with a mark such as ` - Copy` or ` (1)`.

        The original must be there too and, if the mark is `unsure`, have the same title.
        """
        if not (mark := copy_mark(path)):
            return False
        original = path[: mark.start()] + path[mark.end() :]
        if not all(self._exist(source, [original, path])):
            return False
        return not (mark["unsure"] or mark["folder"]) or self._share_a_title(source, original, path)

    def _is_llm_wiki(self, source: str, folder: str) -> bool:
        """Tell whether a folder, or its `wiki/`, is the top of an llm-wiki."""
        roots = (folder, f"{folder}wiki/")
        found = self._exist(source, [root + mark for root in roots for mark in LLM_WIKI_MARKS])
        return any(map(marks_an_llm_wiki, (found[: len(found) // 2], found[len(found) // 2 :])))

    @abstractmethod
    def _exist(self, source: str, paths: list[str]) -> list[bool]:
        """Tell which of these pages and folders the caller can see. A folder ends in `/`."""

    @abstractmethod
    def _share_a_title(self, source: str, path: str, other: str) -> bool:
        """Tell whether two visible pages have the same title."""


class Demotion(PathDemotion):
    """Goes by the files that the index has."""

    def __init__(self, sources: dict[str, Source], statistics: Statistics) -> None:
        super().__init__(sources)
        self._statistics = statistics

    def _exist(self, source: str, paths: list[str]) -> list[bool]:
        nodes = [all_of([Term(fields.SOURCE, source), Term(_field_of(p), p)]) for p in paths]
        return list(map(bool, self._statistics.count(nodes)))

    def _share_a_title(self, source: str, path: str, other: str) -> bool:
        both = all_of([Term(fields.SOURCE, source), OneOf(fields.PATH, (path, other))])
        (found,) = self._statistics.reader.search([Search(both, 2, self._statistics.visible)])
        return len({record.exact.partition("\n")[0] for record in found}) == 1


def marks_an_llm_wiki(has: list[bool]) -> bool:
    """Tell from which of `LLM_WIKI_MARKS` a folder has. One must be the log or the schema."""
    return any(has[:2]) and sum(has) >= _MARKS_NEEDED


@lru_cache(maxsize=20_000)
def _looks_current(path: str) -> bool:
    """Tell that no default rule can demote a path, whatever other files there are."""
    is_marked = _IN_AN_LLM_WIKI.match(path) or copy_mark(path)
    return not (is_marked or any_glob_matcher(STALE_FILES)(path))


def _field_of(mark: str) -> fields.EngineField:
    return fields.FOLDER if mark.endswith("/") else fields.PATH
