"""The shape of a rule, and of what its check yields."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import NamedTuple, Protocol, TypeVar
from weakref import WeakKeyDictionary

from ..files.wording import Wording
from .wiki import Wiki

_Result = TypeVar("_Result")
DID_YOU_MEAN = Wording("Did you mean {likely}?", "是否应为 {likely}？")


def once_for_a_wiki(work: Callable[[Wiki], _Result]) -> Callable[[Wiki], _Result]:
    """Keep a function's result for as long as its wiki lives, since several rules need it."""
    results = WeakKeyDictionary[Wiki, _Result]()

    @wraps(work)
    def kept(wiki: Wiki) -> _Result:
        if wiki not in results:
            results[wiki] = work(wiki)
        return results[wiki]

    return kept


class Place(Protocol):
    """A page, or another file, that a finding can be on."""

    @property
    def source(self) -> str:
        """The name of its source."""

    @property
    def path(self) -> str:
        """Its path in that source."""


class Complaint(NamedTuple):
    """What is wrong, and what to do. Both may use `{target}` and the fault's values."""

    message: Wording
    remedy: Wording


class Fault(NamedTuple):
    """A finding that has no severity and no language yet."""

    place: Place
    line: int
    complaint: Complaint
    target: str = ""
    values: dict[str, object] = {}


class Rule(NamedTuple):
    """One row of the table of rules."""

    code: str
    severity: str
    check: Callable[[Wiki], Iterable[Fault]]
    # A narrower check, which runs in its place when neither `--rule` nor `[lint]` names the rule.
    default_check: Callable[[Wiki], Iterable[Fault]] | None = None
