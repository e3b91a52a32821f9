"""What a digest may name. It is judged by today's settings, whatever they were during a run."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ...schemas import fields
from ...schemas.changes import Change, path_of
from ...schemas.errors import IndexUnavailableError, InputError
from ...schemas.query import OneOf, all_of
from ...schemas.record import Record, content_hash, record_id
from ...schemas.settings import Settings
from ..access.policy import access_for
from ..access.served import allowed_to
from ..index.engine import all_records
from ..search.searcher import Searcher
from ..sources.listing import list_files
from ..sources.local import locate, read_file, size_and_times
from ..sources.paths import tidy_path
from ..sources.selection import unfiltered_selections

_IDS_AT_A_TIME = 1_000


class Indexed(NamedTuple):
    """What a digest needs of a record in the index."""

    title: str
    file_hash: str


class _HiddenFile(NamedTuple):
    name: str
    size: int
    location: str


class Audience:
    """One caller or, with none, whoever the owner sends the digest to.

    Under a policy that could be anyone, so nothing may be named without a caller.
    """

    def __init__(self, settings: Settings, caller: str | None, purpose: str | None) -> None:
        """Raises DeniedError or UsageError for a caller or a purpose that is not known."""
        self.settings, self.caller, self.purpose = settings, caller, purpose
        self.is_owner = caller is None and purpose is None
        self.needs_caller = self.is_owner and bool(settings.policy)
        accesses = [] if self.needs_caller else [access_for(settings, caller, purpose)]
        self._is_allowed = allowed_to(settings, accesses)

    @cached_property
    def hides_nothing(self) -> bool:
        """Whether any message may be passed on, since there is no hidden page for it to name."""
        return not (self.settings.policy or self.settings.has_excludes or self._hidden_files)

    def may_name(self, id: str, other_paths: Iterable[str] = ()) -> bool:
        """Tell whether the settings allow a record under its own path, and under these others."""
        return all(self._is_allowed(id, path_of(id), other) for other in ["", *other_paths])

    def may_name_removed(self, change: Change) -> bool:
        """Tell whether a removed record may be named. It may have moved to a hidden place."""
        if not self.may_name(change.old, change.other_paths):
            return False
        names = {os.path.basename(path) for path in [path_of(change.old), *change.other_paths]}
        return not any(
            file.name in names or (file.size == change.file_size and _has(file, change.file_hash))
            for file in self._hidden_files
        )

    def indexed(self, ids: Iterable[str]) -> dict[str, Indexed]:
        """Look these records up, leaving out those that may not be named or cannot be read."""
        wanted, found = sorted(filter(self.may_name, set(ids))), {}
        with suppress(IndexUnavailableError):  # a failed build or damage is told as a failed run
            for start in range(0, len(wanted), _IDS_AT_A_TIME):
                node = OneOf(fields.ID, tuple(wanted[start : start + _IDS_AT_A_TIME]))
                searcher = self.searcher
                for record in all_records(searcher.reader, all_of([searcher.visible, node])):
                    if self._is_in_sight(record):
                        found[record.id] = Indexed(record.title, record.file_hash)
        return found

    @cached_property
    def searcher(self) -> Searcher:
        """The index as the audience sees it."""
        return Searcher.open(self.settings, self.caller, self.purpose)

    def _is_in_sight(self, record: Record) -> bool:
        """Tell whether a record's file is allowed, and has not gone where it might be hidden."""
        path = self.settings.sources[record.source].path
        root = self.settings.resolve(path or "")
        has_gone = path and root.is_dir() and not os.path.exists(locate(root, record.file))
        is_allowed = self._is_allowed(record.id, record.file, record.target)
        return is_allowed and not (has_gone and self._hidden_files)

    @cached_property
    def _hidden_files(self) -> list[_HiddenFile]:
        """The files that would be part of a source, but are excluded, ignored or denied."""
        hidden = []
        for name, selection in unfiltered_selections(self.settings).items():
            with suppress(OSError):
                for file, signature in list_files(selection).files.items():
                    path = tidy_path(file)
                    if not self._is_allowed(record_id(name, path), file, ""):
                        size, location = size_and_times(signature)[0], locate(selection.root, file)
                        hidden.append(_HiddenFile(os.path.basename(path), size, location))
        return hidden


def _has(file: _HiddenFile, hash_start: str) -> bool:
    """Tell whether a file has the bytes with this hash, or cannot be read to tell."""
    try:
        return content_hash(read_file(file.location, "wiki")[0]).startswith(hash_start)
    except InputError:
        return True
