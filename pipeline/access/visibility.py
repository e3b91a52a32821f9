"""The one answer to what a request may see, as a filter for the engine.

A record is hidden if any of these holds:

- Its source is not in mulu.toml, an `exclude` names it, or the policy does not allow it (`served`).
- It is a conflict copy of a file that a deny names.
- There is a policy, and its file has gone (`gone_files`).
- Its file has been left out since the last sync, or moved to a place that is (`left_out`).
- It is a pinned tool that awaits approval (`approvals`).
"""

import os
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...schemas import fields
from ...schemas.query import EVERYTHING, Node, OneOf, Prefix, Term, all_of, any_of, none_of
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import record_id
from ...schemas.settings import Settings
from ..index.engine import IndexReader
from .left_out import LeftOutFiles
from .policy import Access

# A lookup with no policy, no `exclude` and no pin imports none of these.
if TYPE_CHECKING:
    from .approvals import Approvals
    from .gone_files import GoneFiles
    from .served import PermissionFilters

_CACHED_FILTERS = 64
_CACHED_LISTINGS = 16
_RECORDS_AT_A_TIME = 1_000


class RecordListing(NamedTuple):
    """The records that a filter lets through."""

    ids: frozenset[str]
    # As `source:path`.
    files: frozenset[str]
    sources: frozenset[str]
    # Of their ids and digests.
    checksum: int


class Visibility:
    """Works out the filters for one state of the index, and keeps them."""

    def __init__(self, reader: IndexReader) -> None:
        self._reader = reader
        self._sources = {group.source for group in reader.summary.groups}
        self._allowed: dict[tuple[object, ...], tuple[object, Node]] = {}
        self._approved: tuple[object, Node] = None, EVERYTHING
        self._listings: dict[Node, RecordListing] = {}
        self._paths: dict[str, list[str]] = {}
        self._copies: list[tuple[str, str, str, str]] | None = None
        self._gone: dict[tuple[str, str | None], GoneFiles] = {}
        self._rules: dict[str, LeftOutFiles] = {}

    def visible(self, settings: Settings, access: Access, may_lag: bool = False) -> Node:
        """Match what a caller may see. With nothing to hide, this is `EVERYTHING` itself.

        With `may_lag`, a file that has gone or been left out may still be let through, so ask
        `may_have_gone` about the records that are shown.
        """
        nodes = [self.allowed(settings, access, "discover")]
        for name in self._watched(settings, access):
            if not access.restricted:
                known = self._gone.get((name, path := settings.sources[name].path))
                if may_lag and (known is None or known.hides_nothing):
                    continue
                if not os.path.exists(settings.resolve(path or "")):
                    continue
            if gone := self.gone_files(settings, name).node(access.restricted, may_lag):
                nodes.append(none_of([gone]))
        if settings.has_pins:
            from .approvals import load_approvals, pinned_versions

            approvals = load_approvals(settings)
            pinned = pinned_versions(settings, approvals)
            nodes.append(self._not_awaiting_approval(pinned, approvals))
        return all_of(nodes)

    def allowed(self, settings: Settings, access: Access, action: str) -> Node:
        """Match the records on which mulu.toml and the policy allow a caller an action."""
        # Settings and rules are the same objects for as long as their files are unchanged.
        key = id(settings), action, access.restricted, *access.sources, *map(id, access.rules or ())
        if (known := self._allowed.get(key)) is None:
            if len(self._allowed) >= _CACHED_FILTERS:
                self._allowed = {}
            node = self._work_out(settings, access, action)
            known = self._allowed[key] = (settings, access), node
        return known[1]

    def gone_files(self, settings: Settings, source: str) -> "GoneFiles":
        """Return what watches the folders of a local source."""
        key = source, settings.sources[source].path
        if key not in self._gone or self._gone[key].settings is not settings:
            from .gone_files import GoneFiles

            self._gone[key] = GoneFiles(settings, source, self._reader, self._paths_of(source))
        return self._gone[key]

    def may_have_gone(
        self, settings: Settings, access: Access, files: Iterable[tuple[str, str]]
    ) -> bool:
        """Tell whether `may_lag` may have let one of these through. Each is a source and a path."""
        paths: dict[str, list[str]] = {name: [] for name in self._watched(settings, access)}
        for source, path in files:
            paths.get(source, []).append(path)
        for name in filter(paths.get, paths):
            if access.restricted:
                if any(map(self.gone_files(settings, name).may_have_gone, paths[name])):
                    return True
                continue
            if (rules := self._rules.get(name)) is None or rules.settings is not settings:
                rules = self._rules[name] = LeftOutFiles(settings, name)
            if rules.may_hide(paths[name]) and os.path.exists(rules.root):
                return True
        return False

    def _watched(self, settings: Settings, access: Access) -> list[str]:
        """List the sources in which a change on the disk can hide a record."""
        sources = settings.sources
        if not (access.restricted or any(s.exclude or s.gitignore for s in sources.values())):
            return []
        return [name for name in access.sources if name in self._sources and sources[name].path]

    def listing(self, node: Node) -> RecordListing:
        """List the records that a filter lets through."""
        if (listing := self._listings.get(node)) is None:
            if len(self._listings) >= _CACHED_LISTINGS:
                self._listings = {}
            keys, digests, files = self._reader.keys(node), {}, set()
            for start in range(0, len(keys), _RECORDS_AT_A_TIME):
                for record in self._reader.record_terms(keys[start : start + _RECORDS_AT_A_TIME]):
                    digests[record.id] = record.digest
                    files.add(record_id(record.source, record.path))
            listing = self._listings[node] = RecordListing(
                frozenset(digests),
                frozenset(files),
                frozenset(id.partition(":")[0] for id in digests),
                zlib.crc32(ascii(sorted(digests.items())).encode()),
            )
        return listing

    def _work_out(self, settings: Settings, access: Access, action: str) -> Node:
        configured = tuple(settings.sources)
        nodes: list[Node] = [OneOf(fields.SOURCE, configured)] * bool(self._sources - {*configured})
        if not (access.restricted or settings.has_excludes):
            return all_of(nodes)
        from ..sources.nesting import nestings
        from .nodes import at_both_paths
        from .served import filters_for

        filters = filters_for(settings, access, nestings(settings), action)
        copies = self._denied_copies(filters)
        node = all_of([*nodes, at_both_paths(all_of([filters.allowed, none_of(copies)]))])
        # Once a sync has removed what is excluded, searches need no filter.
        if not access.restricted and not self._reader.count([none_of([node])])[0]:
            return EVERYTHING
        return node

    def _denied_copies(self, filters: "PermissionFilters") -> list[Node]:
        if filters.named_in_denies is None:
            return []
        if self._copies is None:
            from ..files.copies import originals

            found = {
                source: tuple(filter(originals, self._paths_of(source))) for source in self._sources
            }
            node = any_of(
                all_of([Term(fields.SOURCE, source), OneOf(fields.PATH, paths)])
                for source, paths in found.items()
            )
            keys = self._reader.keys(node) if any(found.values()) else []
            records = self._reader.record_terms(keys) if keys else []
            self._copies = [(r.source, r.kind, r.path, r.id) for r in records]
        ids = sorted(copy[-1] for copy in self._copies if filters.is_copy_of_denied(*copy))
        return [OneOf(fields.ID, tuple(ids))] if ids else []

    def _paths_of(self, source: str) -> list[str]:
        if source not in self._paths:
            (terms,) = self._reader.terms([(Prefix(fields.PATH, ""), Term(fields.SOURCE, source))])
            self._paths[source] = list(terms)
        return self._paths[source]

    def _not_awaiting_approval(self, pinned: tuple[Prefix, ...], approvals: "Approvals") -> Node:
        known_for, node = self._approved
        if known_for != (pinned, approvals):
            held = approvals.held(self._reader.terms([(prefix, EVERYTHING) for prefix in pinned]))
            node = none_of([OneOf(fields.ID, tuple(held))] if held else [])
            self._approved = (pinned, approvals), node
        return node
