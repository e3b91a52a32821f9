"""A query as plain data: all that an engine has to understand.

Every node can be hashed, and none equals a node of another kind. Permissions are nodes too, so an
engine must refuse one that it does not know.
"""

from collections.abc import Iterable, Sequence

from .fields import PATH, EngineField
from .quick_classes import NamedTuple, dataclass


class Term(NamedTuple):
    """Records with this term."""

    field: EngineField
    text: str


class Phrase(NamedTuple):
    """Records with these terms in a row. There are at least two."""

    field: EngineField
    terms: tuple[str, ...]


@dataclass(frozen=True)
class OneOf:
    """Records with any of the values. No values match nothing."""

    field: EngineField
    values: tuple[str, ...]


@dataclass(frozen=True)
class Prefix:
    """Records with a term that starts so."""

    field: EngineField
    start: str


@dataclass(frozen=True)
class PathGlob:
    """Records whose path matches any of these .gitignore globs, none of which negates another."""

    globs: tuple[str, ...]
    field: EngineField = PATH


@dataclass(frozen=True)
class Range:
    """Records with a number from `low` to `high`, both included."""

    field: EngineField
    low: int
    high: int


class Scored(NamedTuple):
    """Scores `weight`, times BM25's term-frequency factor unless `flat`."""

    node: "Node"
    weight: float
    flat: bool = True


class Combined(NamedTuple):
    """All of `must` and none of `must_not`. With no `must`, at least one of `should`."""

    must: tuple["Node", ...] = ()
    should: tuple["Node", ...] = ()
    must_not: tuple["Node", ...] = ()


class Everything:
    """Every record."""


Node = Term | Phrase | OneOf | Prefix | PathGlob | Range | Scored | Combined | Everything
EVERYTHING = Everything()


def sequence(field: EngineField, terms: Sequence[str]) -> Term | Phrase:
    """Match one or more terms in a row."""
    return Term(field, terms[0]) if len(terms) == 1 else Phrase(field, tuple(terms))


def all_of(nodes: Iterable[Node]) -> Node:
    """Match what every node matches. With no nodes, that is everything."""
    must = tuple(node for node in nodes if node is not EVERYTHING)
    return Combined(must) if len(must) > 1 else must[0] if must else EVERYTHING


def any_of(nodes: Iterable[Node]) -> Node:
    """Match what some node matches. With no nodes, that is nothing."""
    return Combined(should=tuple(nodes))


def none_of(nodes: Iterable[Node]) -> Node:
    """Match what no node matches."""
    must_not = tuple(nodes)
    return Combined((EVERYTHING,), must_not=must_not) if must_not else EVERYTHING
