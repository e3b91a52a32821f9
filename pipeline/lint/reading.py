"""Reading the pages that a caller may see, as their files are now. Nothing is written.

The index only spares work: a stored record is used if its file is known to be unchanged.
"""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ...schemas import fields
from ...schemas.errors import IndexUnavailableError, InputError, MuluError
from ...schemas.query import Term, all_of
from ...schemas.record import Record, record_id
from ...schemas.settings import Settings, Source
from ..access.policy import Access
from ..access.served import filters_for
from ..access.visibility import Visibility
from ..config.analysis import analysis_change
from ..formats.page import extracted_from, page_record
from ..formats.table import Extracted, format_of
from ..index.engine import IndexReader, all_records
from ..index.engines import open_reader
from ..sources.folder_apps import app_of_inner_folder, app_of_source
from ..sources.listing import Listing, list_files
from ..sources.local import cause_of, read_file
from ..sources.mounts import is_there
from ..sources.nesting import nestings
from ..sources.paths import tidy_path
from ..sources.reader import read_records
from ..sources.selection import Selection
from ..sync import stat_cache
from ..sync.jobs import reading_settings


class ReadPage(NamedTuple):
    """A page, and what the parser had to say of it."""

    record: Record
    # Whether there is Markdown to check. A document or an unreadable file is only a link's target.
    is_markdown: bool = True
    problems: tuple[str, ...] = ()


class PageReader:
    """Reads the wiki sources for one caller."""

    def __init__(self, settings: Settings, access: Access) -> None:
        self.settings, self.access, self.nested = settings, access, nestings(settings)
        sources = [source for source in settings.sources.values() if source.kind == "wiki"]
        self.selections = {s.name: Selection(settings, s, self.nested) for s in sources}
        # The sources whose files are out of reach, and whose pages are those of the last sync.
        self.from_index: set[str] = set()
        self.warnings: list[str] = []
        self._filters = filters_for(settings, access, self.nested) if access.restricted else None

    def allows(self, source: str, path: str) -> bool:
        """Tell whether the policy lets the caller see a file, by its path in a source."""
        filters = self._filters
        return filters is None or filters.allow(source, "page", path, record_id(source, path))

    def pages(self, name: str) -> Iterator[ReadPage]:
        """Yield a source's pages. Raises InputError if neither its folder nor an index has them."""
        if name not in self.access.sources:
            return
        selection = self.selections[name]
        try:
            listing = list_files(selection)
        except OSError as error:
            if (stored := self._last_synced(name)) is not None:
                yield from stored
            elif not self.access.restricted:
                raise InputError(
                    f"The source `{name}` cannot be read ({cause_of(error)}). "
                    "Restore its folder, or correct its `path` in mulu.toml."
                ) from None
            return
        if not listing.files and not is_there(self.settings, name):  # a mount point, perhaps
            yield from self._last_synced(name) or ()
        for folder, cause in listing.unreadable.items() if not self.access.restricted else ():
            self.warnings.append(f"{name}:{tidy_path(folder)} was not checked: {cause}.")
        app, inner_apps = app_of_source(str(selection.root)), dict[str, str]()
        unchanged = self._unchanged(selection.source, listing, app)
        for file in sorted(listing.files):
            path, target = tidy_path(file), listing.targets.get(file, "")
            if self.allows(name, path) and (not target or self.allows(name, target)):
                own_app = app_of_inner_folder(f"{selection.root}/", file, inner_apps) or app
                record = unchanged.get(file)
                page = _stored(record) if record else self._parse(selection, file, path, own_app)
                page.record.file, page.record.target = file, target
                yield page

    def location(self, source: str, file: str) -> str:
        """Return where a file of a source is. The source may be that one file."""
        root = self.selections[source].root
        return f"{root}/{file}" if source in self._folders else str(root)

    @cached_property
    def _folders(self) -> set[str]:
        return {name for name, each in self.selections.items() if os.path.isdir(each.root)}

    def _parse(self, selection: Selection, file: str, path: str, app: str) -> ReadPage:
        source = selection.source
        if not format_of(path, bool(source.documents)).is_document:
            try:
                content, _ = read_file(self.location(source.name, file), "wiki")
                records, problems = read_records(
                    source.name, "wiki", path, content, source.encoding, app
                )
                return ReadPage(records[0], True, tuple(problems))
            except InputError as error:
                self.warnings.append(f"{record_id(source.name, path)} was not checked: {error}.")
        title = posixpath.splitext(posixpath.basename(path))[0]
        empty = Extracted("", [], {"title": title})
        return ReadPage(page_record(source.name, path, empty, lambda _: None), False)

    def _unchanged(self, source: Source, listing: Listing, app: str) -> dict[str, Record]:
        """Return the stored records that parsing their files would give again, with no problem."""
        cached = self._stat_cache.of(source.name)
        if self.settings.engine or not cached.signatures:  # files are nearer than a cluster
            return {}
        read_as = reading_settings(
            "wiki", source.encoding, documents=bool(source.documents), app=app
        )
        changed = cached.maybe_changed(listing.files, read_as)
        with suppress(IndexUnavailableError):
            if (index := self._index) and not self._is_outdated(index):
                return {
                    record.file: record
                    for record in all_records(index, Term(fields.SOURCE, source.name))
                    if record.file not in changed
                    and record.file_hash
                    and cached.signatures.get(record.file, "").endswith(record.file_hash)
                }
        return {}

    def _is_outdated(self, index: IndexReader) -> bool:
        analysis = index.summary.analysis
        return bool(analysis.migrated or analysis_change(analysis, self.settings))

    def _last_synced(self, name: str) -> list[ReadPage] | None:
        """Return the index's pages of a source that is out of reach, as on a cluster's reader."""
        if (index := self._index) is None:
            return None
        visible = Visibility(index).visible(self.settings, self.access)
        pages = list(map(_stored, all_records(index, all_of([visible, Term(fields.SOURCE, name)]))))
        if not pages:
            return None
        self.from_index.add(name)
        self.warnings.append(
            f"The files of `{name}` are out of reach, so its pages are those of the last sync."
        )
        return sorted(pages, key=lambda page: page.record.path)

    @cached_property
    def _stat_cache(self) -> stat_cache.StatCache:
        return stat_cache.load(self.settings.state)

    @cached_property
    def _index(self) -> IndexReader | None:
        with suppress(MuluError, OSError):
            return open_reader(self.settings)
        return None


def _stored(record: Record) -> ReadPage:
    return ReadPage(record, not extracted_from(record).is_document)
