"""The state of the search page, which its URL holds, and the operators of the search box."""

import re
from dataclasses import dataclass
from typing import Any, Self

from starlette.datastructures import QueryParams

from ....schemas.limits import MAX_K
from ....schemas.request import FILTER_HELP, SINGLE_FILTERS
from .urls import url

PAGE_SIZE = 10
# `--force`, `-l` and `-1` are more often looked for than left out.
_OPERATOR = re.compile(
    r"(?<!\S)(?:(?P<name>tag|kind|source|lang|path)[:：]|-(?=[^\s\d-])(?![A-Za-z](?!\S)))"
    r'(?:["“](?P<quoted>[^"“”]*+)["”]?|(?P<value>\S*+))'
    r'|["“][^"“”]*+["”]'  # a phrase keeps what would be operators outside it
)


@dataclass(frozen=True)
class SearchState:
    """What is typed in the box, and what is chosen beside it."""

    q: str
    chosen: dict[str, list[str]]
    since: str
    sort: str
    k: int

    @classmethod
    def from_url(cls, parameters: QueryParams) -> Self:
        """Read the state from a URL's parameters."""
        k = parameters.get("k", "")
        return cls(
            q=parameters.get("q", ""),
            chosen={name: parameters.getlist(name) for name in FILTER_HELP if name != "since"},
            since=parameters.get("since", ""),
            sort=parameters.get("sort", ""),
            k=min(int(k), MAX_K) if re.fullmatch("[1-9][0-9]{0,5}", k) else PAGE_SIZE,
        )

    def request(self) -> tuple[str, dict[str, Any]]:
        """Return the query without its operators, and all the filters as `Catalog` takes them."""
        filters: dict[str, Any] = {
            name: values[-1] if name in SINGLE_FILTERS else [*values]
            for name, values in self.chosen.items()
            if values
        }

        def take(match: re.Match[str]) -> str:
            if match.lastgroup is None:
                return match[0]
            if value := match[match.lastgroup]:
                filters.setdefault(match["name"] or "without", []).append(value)
            return ""

        query = _OPERATOR.sub(take, self.q).strip()
        return query, filters | ({"since": self.since} if self.since else {})

    def url(self, **changes: Any) -> str:
        """Return the address of this state with some changes, and the first page of results."""
        return url(
            "/", **{"q": self.q, **self.chosen, "since": self.since, "sort": self.sort} | changes
        )

    def toggled(self, name: str, value: str) -> str:
        """Return the address of this state with a facet's value chosen, or no longer chosen."""
        others = [other for other in self.chosen[name] if other != value]
        return self.url(**{name: others if value in self.chosen[name] else [*others, value]})

    def more(self) -> str | None:
        """Return the address with more results, unless that would pass the limit."""
        return self.url(k=self.k + 2 * PAGE_SIZE) if self.k < MAX_K else None
