"""What mulu.toml and the policy let be served, by a record's source, kind, path and id alone.

Nothing here reads the index. `visibility` adds what only the index and the disk can tell.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...schemas import fields
from ...schemas.query import Combined, Node, OneOf, PathGlob, all_of, any_of, none_of
from ...schemas.record import Record, record_id
from ...schemas.settings import Settings, Source
from ..files.globs import hiding, literal_glob
from ..sources.nesting import Nesting, nestings
from .nodes import for_inner, for_target, matches
from .policy import Access, every_access, rule_scope

if TYPE_CHECKING:
    from ...schemas.policy import Policy

_RECORD_KINDS = {"wiki": "page", "cards": "agent", "tools": "tool"}
_ADVICE = {
    "paths": "Write one glob, as in .gitignore, from the folder of the source",
    "ids": "Write the id just as `mulu search` gives it",
}


class PermissionFilters(NamedTuple):
    """One caller's filters for one action."""

    # What is allowed under its own names. `at_both_paths` makes it hold for symlinks too.
    allowed: Node
    # What a deny names one by one. Its conflict copies and its images are denied with it.
    named_in_denies: Node | None

    def allow(self, source: str, kind: str, path: str, id: str) -> bool:
        """Tell whether a record with these names may be served, whether or not it exists."""
        names = source, kind, path, id
        return matches(self.allowed, *names) and not self.is_copy_of_denied(*names)

    def is_copy_of_denied(self, source: str, kind: str, path: str, id: str) -> bool:
        """Tell whether a file's name makes it a second version of one that a deny names."""
        from ..files.copies import originals

        return self.named_in_denies is not None and any(
            matches(self.named_in_denies, source, kind, original, _id_at(id, original))
            for original in originals(path)
        )


def filters_for(
    settings: Settings, access: Access, nested: Sequence[Nesting], action: str = "discover"
) -> PermissionFilters:
    """Combine the policy with each `exclude`, for every source that holds a record's file."""
    permitted = access.node(action)
    if len(access.sources) < len(settings.sources):  # some are another tenant's
        permitted = all_of([OneOf(fields.SOURCE, tuple(access.sources)), permitted])
    sources = [source for source in settings.sources.values() if source.path and source.exclude]
    hidden = [all_of([_in(source), _excluded(source)]) for source in sources]
    for nesting in nested:
        outer, inner = nesting.outer, nesting.inner
        # The outer source has such records until a sync moves them to the inner one.
        place: Node = PathGlob((literal_glob(nesting.folder + nesting.file),))
        under_outer = all_of([permitted, none_of([_excluded(outer)])])
        if nesting.is_same_folder:
            place, under_outer = none_of([_excluded(inner)]), any_of([permitted, _excluded(outer)])
        hidden.append(all_of([_in(outer), place]))
        hidden.append(Combined((_in(inner),), must_not=(for_inner(under_outer, nesting),)))
    named = access.named_in_denies(action)
    return PermissionFilters(
        all_of([permitted, none_of(hidden)]),
        in_any_source(any_of(named), nested) if named else None,
    )


def in_any_source(node: Node, nested: Iterable[Nesting]) -> Node:
    """Widen a filter to the records whose files it matches in a source that is further out."""
    return any_of([node, *(all_of([_in(n.inner), for_inner(node, n)]) for n in nested)])


def deny_scopes(settings: Settings, policy: "Policy") -> Iterator[tuple[str, str, Node]]:
    """Yield each path and id that is denied: its name, how to write one, and what it matches.

    A deny that has neither is yielded whole.
    """
    nested = nestings(settings)
    for number, rule in enumerate(policy.rule, 1):
        parts = [
            (f"`{entry}` in rule {number}", advice, rule.model_copy(update={key: [entry]}))
            for key, advice in _ADVICE.items()
            for entry in getattr(rule, key) or ()
        ]
        whole = f"rule {number}", "Check its `sources` and `kinds`", rule
        for name, advice, part in parts or [whole] if rule.effect == "deny" else ():
            scope = in_any_source(rule_scope(part), nested)
            yield name, advice, any_of([scope, for_target(scope)])


def served_to_anyone(settings: Settings) -> Callable[[Record], bool]:
    """Make the test for a record that some caller may see. No other text may leave the machine.

    The record need not be indexed. Raises PolicyError if the policy cannot be read.
    """
    from ..sources.local import locate
    from ..sources.mounts import is_there

    is_allowed = allowed_to(settings, every_access(settings))
    watched = {
        name: settings.resolve(source.path)
        for name, source in settings.sources.items()
        if source.path and settings.policy and is_there(settings, name)
    }

    def is_served(record: Record) -> bool:
        root = watched.get(record.source)
        has_gone = root and not os.path.exists(locate(root, record.file))
        return not has_gone and is_allowed(record.id, record.file, record.target)

    return is_served


def allowed_to(settings: Settings, accesses: Iterable[Access]) -> Callable[[str, str, str], bool]:
    """Make the test for what any of these callers may see, whether or not it exists.

    It takes a record's id, its file, and the real path if a symlink leads to that.
    """
    from ..sources.paths import tidy_path
    from ..sources.selection import selections

    nested, selected = nestings(settings), selections(settings)
    callers = {filters_for(settings, access, nested) for access in accesses}

    def is_allowed(id: str, file: str, target: str) -> bool:
        if (source := settings.sources.get(id.partition(":")[0])) is None:
            return False
        if selection := selected.get(source.name):
            is_target_left_out = target and selection.leaves_out_target(target)
            if is_target_left_out or selection.leaves_out(file):
                return False
        paths = [tidy_path(file), target] if target else [tidy_path(file)]
        names = [(source.name, _RECORD_KINDS[source.kind], p, _id_at(id, p)) for p in paths]
        return any(all(each.allow(*n) for n in names) for each in callers)

    return is_allowed


def _in(source: Source) -> Node:
    return OneOf(fields.SOURCE, (source.name,))


def _excluded(source: Source) -> Node:
    """Match the paths that a source's `exclude` names. The last glob that fits a path decides."""
    taken: list[Node] = []
    for glob in hiding(source.exclude):
        if glob.startswith("#"):  # a comment
            continue
        if glob.startswith("!"):
            taken = [Combined((any_of(taken),), must_not=(PathGlob((glob[1:],)),))]
        elif taken and isinstance(last := taken[-1], PathGlob):
            taken[-1] = PathGlob((*last.globs, glob))
        else:
            taken.append(PathGlob((glob,)))
    return any_of(taken)


def _id_at(id: str, path: str) -> str:
    """Return the id that a record would have if its file were at another path."""
    _, mark, name = id.partition("#")
    return record_id(id.partition(":")[0], path) + mark + name
