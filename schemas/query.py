"""A query as plain data: all that an engine has to understand."""

from collections.abc import Sequence
from typing import NamedTuple, Union

from .fields import EngineField


class Term(NamedTuple):
    field: EngineField
    text: str


class Phrase(NamedTuple):
    field: EngineField
    terms: tuple[str, ...]


class OneOf(NamedTuple):
    """Records with any of the values. No values match nothing."""

    field: EngineField
    values: Sequence[str]


class Near(NamedTuple):
    """Records with a term within `edits` of this one."""

    field: EngineField
    text: str
    edits: int


class Scored(NamedTuple):
    """`weight` times BM25's term-frequency factor, or just `weight` when `flat`."""

    node: "Node"
    weight: float
    flat: bool = True


class Combined(NamedTuple):
    """All of `must` and none of `must_not`; with no `must`, at least one of `should`."""

    must: Sequence["Node"] = ()
    should: Sequence["Node"] = ()
    must_not: Sequence["Node"] = ()


class Everything:
    pass


Node = Union[Term, Phrase, OneOf, Near, Scored, Combined, Everything]  # noqa: UP007
EVERYTHING = Everything()


def sequence(field: EngineField, terms: Sequence[str]) -> Term | Phrase:
    """The engine refuses a phrase of one term."""
    return Term(field, terms[0]) if len(terms) == 1 else Phrase(field, tuple(terms))


def within(node: Node, allowed: Node) -> Node:
    """Narrow a query, before top-K and without changing its scores."""
    return node if allowed is EVERYTHING else Combined(must=(node, Scored(allowed, 0.0)))
