"""The layout of an llm-wiki: a wiki that an agent writes from the sources in `raw/`."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple, cast

from ..files.globs import folders_above
from ..search.query.demotion import LLM_WIKI_MARKS, marks_an_llm_wiki

# A `topic` is one of the agent's pages. `top` is any other page beside the index, such as a README.
Role = Literal["topic", "top", "index", "log", "schema", "raw", "archive", "support"]

_ROLES = re.compile(
    r"(?P<raw>raw/)|(?P<archive>_archive/)|(?P<log>log(?:-[-\d]+)?\.md$)|(?P<schema>SCHEMA\.md$)"
    r"|(?P<index>(?:.*/)?_?index\.md$|index-[^/]+\.md$|_meta/)"
    r"|(?P<support>_|templates?/|(?:.*/)?README\.md$)|(?P<top>[^/]+$)|(?P<topic>)"
)


class LlmWiki(NamedTuple):
    """One llm-wiki."""

    # Its folder: empty, or with a `/` at its end.
    folder: str

    @property
    def raw_folders(self) -> tuple[str, ...]:
        """Where its sources may be: in its folder or, if that is named `wiki/`, beside it."""
        beside = [self.folder.removesuffix("wiki/")] * f"/{self.folder}".endswith("/wiki/")
        return tuple(f"{folder}raw/" for folder in (self.folder, *beside))

    def role_of(self, path: str) -> Role | None:
        """Say what a file is in this llm-wiki, or None if it is outside."""
        if path.startswith(self.raw_folders):
            return "raw"
        found = _ROLES.match(path, len(self.folder)) if path.startswith(self.folder) else None
        return cast(Role, found.lastgroup) if found else None


def find_llm_wikis(paths: set[str]) -> list[LlmWiki]:
    """Find the llm-wikis among the paths of pages and folders, the innermost first."""
    marked = (path for path in paths if path.endswith(LLM_WIKI_MARKS[:2]))
    folders = sorted({path[: path.rfind("/") + 1] for path in marked}, reverse=True)
    return [
        LlmWiki(folder)
        for folder in folders
        if marks_an_llm_wiki([folder + mark in paths for mark in LLM_WIKI_MARKS])
    ]


def llm_wikis_around(folders: set[str], llm_wikis: list[LlmWiki]) -> dict[str, list[LlmWiki]]:
    """List for each folder the llm-wikis that its files may be part of, the innermost first."""
    by_top = defaultdict(list)
    for each in llm_wikis:
        for top in (each.folder, *each.raw_folders[1:]):
            by_top[top].append(each)
    return {
        folder: sorted(
            (each for top in ("", *folders_above(folder)) for each in by_top.get(top, ())),
            reverse=True,
        )
        for folder in folders
    }
