"""The page that a broken link most likely meant."""

import re
from bisect import bisect_left
from collections import defaultdict
from difflib import get_close_matches
from functools import cached_property
from os.path import commonprefix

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
            self._closest[name] = name if name in self._by_name else self._most_like(name)

        named = self._in_edition(self._closest[name], page.edition)
        named = [other for other in named if other is not page]
        named = [other for other in named if other.is_current] or named
        if len(named) > 1 and len(parts) > 1:  # one of many `overview` pages is no likely target
            named = [
                other for other in named if f"/{parts[-2]}/".lower() in f"/{other.place}".lower()
            ]
        return max(named, key=lambda p: len(commonprefix([page.place, p.place])), default=None)

    def _in_edition(self, name: str, edition: tuple[str, ...]) -> list[WikiPage]:
        """List the pages of a name that a page of this edition may mean."""
        if (name, edition) not in self._named:
            self._named[name, edition] = [
                page
                for page in self._by_name.get(name, ())
                if page.edition == edition or not page.edition or not edition
            ]
        return self._named[name, edition]

    def _most_like(self, name: str) -> str:
        """A mistyped name keeps its start or its end, so it sorts beside the right one."""
        forward, backward = self._sorted
        near = [*_around(forward, name), *(each[::-1] for each in _around(backward, name[::-1]))]
        # Another number is another thing, such as another release.
        alike = {each for each in near if _DIGITS.findall(each) == _DIGITS.findall(name)}
        return next(iter(get_close_matches(name, alike, 1, _LEAST_LIKENESS)), "")

    @cached_property
    def _by_name(self) -> dict[str, list[WikiPage]]:
        named = defaultdict(list)
        for page in self._wiki.all_pages:
            if route := self._wiki.route_of(page):
                named[name_key(route[-1])].append(page)
        return named

    @cached_property
    def _sorted(self) -> tuple[list[str], list[str]]:
        return sorted(self._by_name), sorted(name[::-1] for name in self._by_name)


def _around(names: list[str], name: str) -> list[str]:
    at = bisect_left(names, name)
    return names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
