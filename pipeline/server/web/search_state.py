"""The state of the search page, which its URL holds, and the filters that are typed in the box."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from starlette.datastructures import QueryParams

from ....analyzers.folding import fold
from ....schemas.limits import MAX_K
from ....schemas.request import FILTER_HELP, SINGLE_FILTERS
from .urls import url

PAGE_SIZE = 10
# The spans of time that the page offers.
AGES = ("7d", "30d", "365d")
_TYPED_FILTER = re.compile(
    rf"(?<!\S)(?P<name>{'|'.join(FILTER_HELP)})[:：]"
    r'(?:["“](?P<quoted>[^"“”]++)["”]?|(?P<value>[^\s"“]\S*+))\s*+'
    r'|["“][^"“”]*+["”]'  # a phrase keeps what would be filters outside it
)


@dataclass(frozen=True)
class SearchState:
    """What is typed in the box, and what is chosen beside it."""

    q: str
    chosen: dict[str, list[str]]
    sort: str
    k: int

    @classmethod
    def from_url(cls, parameters: QueryParams) -> Self:
        """Read the state from a URL's parameters."""
        k = parameters.get("k", "")
        return cls(
            q=parameters.get("q", ""),
            chosen={name: list(filter(None, parameters.getlist(name))) for name in FILTER_HELP},
            sort=parameters.get("sort", ""),
            k=min(int(k), MAX_K) if re.fullmatch("[1-9][0-9]{0,5}", k) else PAGE_SIZE,
        )

    @property
    def query(self) -> str:
        """The text in the box, without the filters in it."""
        return _TYPED_FILTER.sub(lambda match: "" if match["name"] else match[0], self.q).strip()

    @cached_property
    def active(self) -> list[tuple[str, str]]:
        """The name and the value of each filter that applies, whether it was chosen or typed."""
        chosen = [(name, value) for name, values in self.chosen.items() for value in values]
        typed = [(m["name"], _value(m)) for m in _TYPED_FILTER.finditer(self.q) if m["name"]]
        by_key = {
            (name, "" if name in SINGLE_FILTERS else _key(name, value)): (name, value)
            for name, value in chosen + typed
        }
        return list(by_key.values())

    def filters(self) -> dict[str, Any]:
        """Return the filters as `Catalog` takes them."""
        filters: dict[str, Any] = {}
        for name, value in self.active:
            filters[name] = value if name in SINGLE_FILTERS else [*filters.get(name, ()), value]
        if filters.get("since") in AGES:  # the past week does not have next year's pages
            filters.setdefault("until", "today")
        return filters

    def has(self, name: str, value: str) -> bool:
        """Tell whether a filter applies."""
        return any(n == name and _key(n, v) == _key(n, value) for n, v in self.active)

    def url(self, **changes: Any) -> str:
        """Return the address of this state with some changes, and the first page of results."""
        return url("/", **{"q": self.q, **self.chosen, "sort": self.sort} | changes)

    def toggled(self, name: str, value: str) -> str:
        """Return the address of this state with a filter added, or taken off wherever it is."""

        def stays(other: str) -> bool:
            return name not in SINGLE_FILTERS and _key(name, other) != _key(name, value)

        q = _TYPED_FILTER.sub(lambda m: m[0] * (m["name"] != name or stays(_value(m))), self.q)
        values = [*filter(stays, self.chosen[name]), *([] if self.has(name, value) else [value])]
        return self.url(q=q if q == self.q else q.strip(), **{name: values})

    def more(self) -> str:
        """Return the address with more results."""
        return self.url(k=self.k + 2 * PAGE_SIZE)


def _value(typed: re.Match[str]) -> str:
    return typed["quoted"] or typed["value"]


def _key(name: str, value: str) -> str:
    """Return what the spellings of one value share."""
    return fold(value).removeprefix("#").rstrip("/") if name in ("tag", "lang") else value
