"""The page or file that a broken link most likely meant."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from functools import cached_property
from os.path import commonprefix, splitext

from ...analyzers.folding import name_key
from ..formats.addresses import path_parts
from .wiki import Wiki, WikiPage

_LEAST_LIKENESS = 0.82
_DIGITS = re.compile(r"\d+")
_NEIGHBOURS = 4


class Suggestions:
    """Looks among a wiki's visible pages, in a time that hardly grows with their number."""

    def __init__(self, wiki: Wiki) -> None:
        self._wiki = wiki
        self._closest: dict[str, str] = {}
        self._named: dict[tuple[str, tuple[str, ...]], list[WikiPage]] = {}

    def page_for(self, page: WikiPage, target: str) -> WikiPage | None:
        """Find the nearest page with the target's name, or else with a name much like it."""
        parts = path_parts(target)
        if not parts or not (name := name_key(parts[-1])[:100]):
            return None
        if name not in self._closest:
            is_known = name in self._by_name
            self._closest[name] = (
                name if is_known else _most_like(name, self._page_names.near(name))
            )

        named = self._in_edition(self._closest[name], page.edition)
        named = [other for other in named if other is not page]
        named = [other for other in named if other.is_current] or named
        if len(named) > 1 and len(parts) > 1:  # one of many `overview` pages is no likely target
            named = [
                other for other in named if f"/{parts[-2]}/".lower() in f"/{other.place}".lower()
            ]
        named = [other for other in named if other.edition == page.edition] or named
        return max(named, key=lambda p: len(commonprefix([page.place, p.place])), default=None)

    def files_like(self, name: str) -> list[str]:
        """List the attachments whose name, whatever its ending, is a file's or is much like it."""
        by_name, stem = self._wiki.attachments.by_name, splitext(name.lower())[0][:100]
        return by_name.get(stem) or by_name.get(_most_like(stem, self._file_names.near(stem)), [])

    def _in_edition(self, name: str, edition: tuple[str, ...]) -> list[WikiPage]:
        """List the pages of a name that a page of this edition may mean."""
        if (name, edition) not in self._named:
            self._named[name, edition] = [
                page
                for page in self._by_name.get(name, ())
                if page.edition == edition or not page.edition or not edition
            ]
        return self._named[name, edition]

    @cached_property
    def _by_name(self) -> dict[str, list[WikiPage]]:
        named = defaultdict(list)
        for page in self._wiki.all_pages:
            if route := self._wiki.route_of(page):
                named[name_key(route[-1])].append(page)
        return named

    @cached_property
    def _page_names(self) -> "_Names":
        return _Names(self._by_name)

    @cached_property
    def _file_names(self) -> "_Names":
        return _Names(self._wiki.attachments.by_name)


class _Names:
    """A mistyped name keeps its start or its end, so it sorts beside the right one."""

    def __init__(self, names: Collection[str]) -> None:
        self._forward, self._backward = sorted(names), sorted(name[::-1] for name in names)

    def near(self, name: str) -> set[str]:
        """Return the names that sort beside one. Another number is another thing."""
        backward = (each[::-1] for each in _around(self._backward, name[::-1]))
        near = [*_around(self._forward, name), *backward]
        return {each for each in near if _DIGITS.findall(each) == _DIGITS.findall(name)}


def _most_like(name: str, others: set[str]) -> str:
    """Return the one that is much like a name, or else the only one with two letters swapped."""
    if close := get_close_matches(name, others, 1, _LEAST_LIKENESS):
        return close[0]
    swapped = [other for other in others if _has_two_letters_swapped(name, other)]
    return swapped[0] if len(swapped) == 1 else ""


def _has_two_letters_swapped(name: str, other: str) -> bool:
    at = len(commonprefix([name, other]))
    return len(name) > 3 and name[:at] + name[at : at + 2][::-1] + name[at + 2 :] == other


def _around(names: list[str], name: str) -> list[str]:
    at = bisect_left(names, name)
    return names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
