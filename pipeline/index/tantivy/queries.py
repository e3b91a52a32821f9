"""Query nodes as Tantivy's queries."""

import math
from functools import lru_cache, partial
from os.path import commonprefix
from typing import assert_never

from tantivy import FieldType, Occur, Query, Schema, Searcher

from ....analyzers.patterns import lazy_regex
from ....schemas import fields
from ....schemas.fields import EngineField
from ....schemas.query import (
    EVERYTHING,
    Combined,
    Everything,
    Node,
    OneOf,
    PathGlob,
    Phrase,
    Prefix,
    Range,
    Scored,
    Term,
    any_of,
)
from ...files.globs import any_glob_matcher, fixed_start, folders_above

# A set query first builds an automaton, which takes longer than looking a few terms up.
_FEW_VALUES = 64
_CACHED_FILTERS = 256
_CACHED_FREQUENCIES = 20_000
_CACHED_TERMS = 2_000
_REGEX_SYNTAX = lazy_regex(r"[\\.+*?()|\[\]{}^$#&~-]")


class QueryCompiler:
    """Compiles nodes for one searcher, and keeps the filters, whose globs are slow to resolve."""

    def __init__(self, searcher: Searcher, schema: Schema, documents: int) -> None:
        """`documents` is the count that Tantivy's IDF uses, which includes the deleted ones."""
        self._searcher, self._documents, self._schema = searcher, documents, schema
        self._filters: dict[Node, Query] = {}
        # A term's documents, deleted ones too. A search asks when it counts, and for each list.
        self.frequency = lru_cache(_CACHED_FREQUENCIES)(searcher.doc_freq)
        # A term's query, by its field, its text and what it reads. Several lists have each term.
        self._term = lru_cache(_CACHED_TERMS)(partial(Query.term_query, schema))

    def filter(self, node: Node) -> Query:
        """Compile a node that adds nothing to a score."""
        if (query := self._filters.get(node)) is None:
            if len(self._filters) >= _CACHED_FILTERS:
                self._filters = {}
            query = self._filters[node] = Query.const_score_query(self.compile(node), 0.0)
        return query

    def narrowed(self, node: Node, within: Node) -> Query:
        """Compile a node so that it matches only inside a filter."""
        query = self.compile(node)
        if within is EVERYTHING:
            return query
        return Query.boolean_query([(Occur.Must, query), (Occur.Must, self.filter(within))])

    def compile(self, node: Node) -> Query:
        """Compile any node. An unknown one is an error, since it may stand for a permission."""
        match node:
            case Scored():
                return self._scored(*node)
            case Term():
                return self._term(node.field.name, node.text, "basic")
            case Phrase():
                return Query.phrase_query(self._schema, node.field.name, list(node.terms))
            case Combined():
                roles = zip((Occur.Must, Occur.Should, Occur.MustNot), node, strict=True)
                return Query.boolean_query([(r, self.compile(n)) for r, ns in roles for n in ns])
            case OneOf(field, values) if 0 < len(values) <= _FEW_VALUES:
                terms = [Query.term_query(self._schema, field.name, v, "basic") for v in values]
                either = Query.boolean_query([(Occur.Should, term) for term in terms])
                return Query.const_score_query(either, 1.0)
            case OneOf(field, values):
                return Query.term_set_query(self._schema, field.name, list(values))
            case Prefix(field, start):
                pattern = _REGEX_SYNTAX.sub(r"\\\g<0>", start) + "(?s:.*)"
                return Query.regex_query(self._schema, field.name, pattern)
            case PathGlob(globs, field):
                return self.compile(self._resolve(globs, field))
            case Range(field, low, high):
                return Query.range_query(self._schema, field.name, FieldType.Unsigned, low, high)
            case Everything():
                return Query.all_query()
        assert_never(node)

    def _scored(self, node: Node, weight: float, flat: bool) -> Query:
        if not isinstance(node, Term):
            return Query.const_score_query(self.compile(node), weight)
        if flat:
            return Query.const_score_query(self._term(node.field.name, node.text, "basic"), weight)
        # Divide Tantivy's IDF out: it counts deleted and hidden documents, and knows no language.
        frequency = self.frequency(node.field.name, node.text)
        idf = math.log(1 + (self._documents - frequency + 0.5) / (frequency + 0.5))
        return Query.boost_query(self._term(node.field.name, node.text, "freq"), weight / idf)

    def _resolve(self, globs: tuple[str, ...], field: EngineField) -> Node:
        """Turn globs into the folders that they match whole, and the other paths that they match.

        Tantivy's regular expressions would walk the whole dictionary of paths for each query.
        """
        start, matches = commonprefix(list(map(fixed_start, globs))), any_glob_matcher(globs)
        listed = {path for path, _ in self._searcher.terms_with_prefix(field.name, start)}
        matched = set(filter(matches, listed))
        if field != fields.PATH:
            return OneOf(field, tuple(matched))
        mixed = {folder for path in listed - matched for folder in folders_above(path)}
        folders, paths = set(), []
        for path in matched:
            whole = (f for f in folders_above(path) if f.startswith(start) and f not in mixed)
            if folder := next(whole, None):
                folders.add(folder)
            else:
                paths.append(path)
        sets = [OneOf(fields.FOLDER, tuple(folders)), OneOf(field, tuple(paths))]
        return any_of(node for node in sets if node.values)
