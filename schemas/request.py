"""What a search asks for."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, TypedDict, get_args

from .errors import UsageError
from .limits import MAX_K, MAX_OFFSET, MAX_QUERY_CHARS, MAX_WORDINGS
from .quick_classes import NamedTuple
from .record import KINDS
from .settings import Ranker

RANKERS: tuple[str, ...] = get_args(Ranker)
SORTS = ("relevance", "updated", "title")
Values = str | Sequence[str] | None
Moment = str | date | None
# `KEY=VALUE` texts, or the values by key.
Conditions = Values | Mapping[str, str | Sequence[str]]


class FilterHelp(NamedTuple):
    """How a filter is described to people: a word for its value, and what it keeps."""

    metavar: str
    text: str
    choices: tuple[str, ...] = ()


class Filters(TypedDict, total=False):
    """The filters. The command line, the API, MCP and the web page make their options from these.

    Several values of one filter mean any of them, except that every tag, signal and key must hold.
    """

    kind: Annotated[Values, FilterHelp("KIND", "Only page, agent or tool.", KINDS)]
    source: Annotated[Values, FilterHelp("NAME", "Only this source.")]
    tag: Annotated[Values, FilterHelp("TAG", "Only with this tag, or one nested under it.")]
    lang: Annotated[Values, FilterHelp("LANG", "Only en, zh, zh-Hans, zh-Hant or und.")]
    path: Annotated[Values, FilterHelp("GLOB", "Only paths inside a source that match this glob.")]
    signal: Annotated[Values, FilterHelp("S", "Only with this signal, such as in:image/png.")]
    without: Annotated[Values, FilterHelp("WORD", "Only without this word or phrase.")]
    since: Annotated[Moment, FilterHelp("WHEN", "Only updated since a date, or an age like 7d.")]
    until: Annotated[Moment, FilterHelp("WHEN", "Only updated until then.")]
    where: Annotated[Conditions, FilterHelp("KEY=VALUE", "Only with this property=value.")]


FILTER_HELP: dict[str, FilterHelp] = {
    name: hint.__metadata__[0] for name, hint in Filters.__annotations__.items()
}
# The filters that take one value. The others take several.
SINGLE_FILTERS = {n for n, hint in Filters.__annotations__.items() if hint.__origin__ == Moment}


class Paging(NamedTuple):
    """The order of the hits, and how many of the first to leave out."""

    sort: str = "relevance"
    offset: int = 0

    def validate(self) -> None:
        """Raise UsageError if a value is not allowed."""
        if self.sort not in SORTS:
            raise UsageError(f"`{self.sort}` is not an order. Use one of: {', '.join(SORTS)}.")
        if not 0 <= self.offset <= MAX_OFFSET:
            raise UsageError(f"The offset is {self.offset}. Choose from 0 to {MAX_OFFSET:,}.")


def wordings_of(*given: Values) -> tuple[str, ...]:
    """List the wordings in some arguments: each once, and without blank ones."""
    texts = [t for each in given for t in ([each] if isinstance(each, str) else each or ())]
    return tuple(dict.fromkeys(filter(str.strip, texts))) or ("",)


class SearchRequest(NamedTuple):
    """A query, and all the options that decide its hits. `Catalog.search` describes them."""

    # One query, in one or more wordings.
    wordings: tuple[str, ...]
    k: int = 10
    filters: Filters = {}
    ranker: str = "blend"
    translate: bool = True
    collapse: bool = True
    min_coverage: float = 0.0

    def validate(self) -> None:
        """Raise UsageError if a value is past its limit."""
        if unknown := sorted(self.filters.keys() - FILTER_HELP.keys()):
            raise UsageError(f"`{unknown[0]}` is no option. The filters: {', '.join(FILTER_HELP)}.")
        if (given := len(self.wordings)) > MAX_WORDINGS:
            raise UsageError(f"There are {given:,} queries. Give {MAX_WORDINGS} at most.")
        if max(map(len, self.wordings)) > MAX_QUERY_CHARS:
            raise UsageError(f"The query has over {MAX_QUERY_CHARS:,} characters. Shorten it.")
        if not 1 <= self.k <= MAX_K:
            raise UsageError(f"K is {self.k}. Choose from 1 to {MAX_K:,}.")
        if not 0 <= self.min_coverage <= 1:
            raise UsageError(f"The minimum coverage is {self.min_coverage}. Choose from 0 to 1.")
        if self.ranker not in RANKERS:
            raise UsageError(f"`{self.ranker}` is not a ranker. Use one of: {', '.join(RANKERS)}.")
