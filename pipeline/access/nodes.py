"""Asking a permission filter about a record that an engine does not hold under that name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ...schemas import fields
from ...schemas.fields import EngineField
from ...schemas.query import (
    EVERYTHING,
    Combined,
    Node,
    OneOf,
    PathGlob,
    Prefix,
    all_of,
    any_of,
    none_of,
)
from ...schemas.record import record_id
from ..files.globs import any_glob_matcher, globs_inside

if TYPE_CHECKING:
    from ..sources.nesting import Nesting

_ORIGINAL_FIELDS = {fields.ID: fields.ORIGINAL_ID, fields.PATH: fields.ORIGINAL_PATH}
_TARGET_FIELDS = {fields.ID: fields.TARGET_ID, fields.PATH: fields.TARGET_PATH}


def matches(node: Node, source: str, kind: str, path: str, id: str) -> bool:
    """Tell whether a filter lets a record with these names through. No symlink leads to it."""
    values = {fields.SOURCE: source, fields.KIND: kind, fields.PATH: path, fields.ID: id}

    def holds(node: Node) -> bool:
        match node:
            case Combined(must, should, must_not):
                is_in = all(map(holds, must)) if must else any(map(holds, should))
                return is_in and not any(map(holds, must_not))
            case OneOf(field, choices):
                return values.get(field) in choices
            case Prefix(field, start):
                return field in values and values[field].startswith(start)
            case PathGlob(globs, field):
                return field in values and any_glob_matcher(globs)(values[field])
        assert node is EVERYTHING, node
        return True

    return holds(node)


def for_original_page(node: Node) -> Node:
    """Rewrite a filter to ask the same of each page's original."""
    return _with_fields(node, _ORIGINAL_FIELDS)


def for_target(node: Node) -> Node:
    """Rewrite a filter to ask the same of the file that each symlink leads to."""
    return _with_fields(node, _TARGET_FIELDS)


def _with_fields(node: Node, renamed: Mapping[EngineField, EngineField]) -> Node:
    if isinstance(node, Combined):
        return Combined._make(tuple(_with_fields(n, renamed) for n in nodes) for nodes in node)
    if isinstance(node, OneOf | Prefix | PathGlob) and node.field in renamed:
        return replace(node, field=renamed[node.field])
    return node


def for_inner(node: Node, nesting: "Nesting") -> Node:
    """Rewrite a filter to ask of an inner source's record what it asks of the outer's copy."""
    outer, inner = record_id(nesting.outer.name, nesting.folder), f"{nesting.inner.name}:"
    match node:
        case Combined():
            return Combined._make(tuple(for_inner(n, nesting) for n in nodes) for nodes in node)
        case OneOf(fields.SOURCE, names):
            return EVERYTHING if nesting.outer.name in names else any_of([])
        case OneOf(fields.ID, ids):
            inside = [inner + id.removeprefix(outer) for id in ids if id.startswith(outer)]
            return OneOf(fields.ID, tuple(inside))
        case Prefix(fields.ID, start):
            is_inside = start.startswith(outer)
            return Prefix(fields.ID, inner + start.removeprefix(outer)) if is_inside else any_of([])
        case PathGlob(globs):
            inside = [each for glob in globs for each in globs_inside(nesting.folder, glob)]
            return PathGlob(tuple(inside)) if inside else any_of([])
    return node


def at_both_paths(allowed: Node) -> Node:
    """Narrow a filter so that a symlink must pass it both where it is and where it leads."""
    if (at_target := for_target(allowed)) == allowed:
        return allowed
    is_linked = Prefix(fields.TARGET_PATH, "")
    return all_of([allowed, none_of([Combined((is_linked,), must_not=(at_target,))])])
