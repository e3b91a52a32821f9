"""The record that a person means by an id, a path, a title, an alias or a `[[wikilink]]`."""

import os
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from ....analyzers.folding import fold, name_key
from ....schemas import fields
from ....schemas.errors import AmbiguousError, NotFoundError
from ....schemas.limits import MAX_QUERY_CHARS
from ....schemas.query import OneOf, PathGlob, Term, all_of, any_of
from ....schemas.record import Record
from ....schemas.replies import PageRef
from ...files.decoding import without_surrogates
from ...formats.addresses import (
    folder_page_name,
    is_page_file,
    note_file,
    path_parts,
    route_of,
    url_route,
)
from ...index.engine import all_records
from ..query.demotion import Demotion
from ..searcher import NO_SUCH_RECORD, Searcher

_WIKILINK = re.compile(r"!?\[\[([^|#^]*)(?:#\^[^|]*|#([^|]*)|\^[^|]*)?(?:\|.*)?\]\]")
_LISTED_CHOICES = 10


def find_record(searcher: Searcher, name: str) -> tuple[Record, str | None]:
    """Return the one visible record of that name, and any heading that a wikilink names.

    Raises NotFoundError if there is none, and AmbiguousError if there are several.
    """
    if record := searcher.record(name):
        return record, None
    name, heading = unicodedata.normalize("NFC", without_surrogates(name)).strip(), None
    if link := _WIKILINK.fullmatch(name):
        name, heading = link[1].strip(), (link[2] or "").rpartition("#")[2].strip() or None
    source, colon, _ = name.partition(":")
    is_id = colon and source in searcher.settings.sources and ": " not in name
    if is_id or not 0 < len(name) <= MAX_QUERY_CHARS:
        raise NotFoundError(NO_SUCH_RECORD)
    readings = list(filter(None, _readings(searcher, name)))
    found = readings[0] if readings else []
    if found and not (len(found) == 1 and ("/" in name or is_page_file(name))):
        # A name that fits a current page and a demoted one means the current page.
        demotion = Demotion(searcher.settings.sources, searcher.statistics)
        current = ([r for r in each if not demotion.applies(r.source, r.path)] for each in readings)
        found = next(filter(None, current), found)
    if not found:
        raise NotFoundError(NO_SUCH_RECORD)
    if len(found) > 1:
        choices = [PageRef(r.id, r.title, r.lang) for r in sorted(found, key=lambda r: r.id)]
        listed = "; ".join(f"{each.id} ({each.title})" for each in choices[:_LISTED_CHOICES])
        more = f"; and {n:,} more" if (n := len(choices) - _LISTED_CHOICES) > 0 else ""
        raise AmbiguousError(
            f"`{name}` fits {len(found):,} records. Use an id: {listed}{more}.", choices
        )
    return found[0], heading


def _readings(searcher: Searcher, name: str) -> Iterator[list[Record]]:
    """Yield the records that each reading of a name gives, strictest first."""
    path = unquote(name).replace("\\", "/") if is_page_file(name) else name
    keys = map(name_key, [name, *path_parts(path)[-1:]])
    paths = name, path, note_file(path)
    named = any_of([OneOf(fields.EXACT, tuple(keys)), OneOf(fields.PATH, paths)])
    if is_page_file(path) and not url_route((), os.path.basename(path)):  # a folder's own page
        named = any_of([named, *(Term(fields.PATH, end) for end in _endings(path))])
    if bare := folder_page_name(path):
        in_any_case = "".join(f"[{letter}{letter.upper()}]" for letter in bare)
        named = any_of([named, PathGlob((f"{in_any_case}.*",))])
    records = list(all_records(searcher.reader, all_of([named, searcher.visible])))
    pages = [record for record in records if record.kind == "page"]
    settings, route = searcher.settings, url_route((), path)

    def location(page: Record) -> str:
        return os.path.realpath(
            settings.resolve(settings.sources[page.source].path or "") / page.path
        )

    yield [record for record in records if record.path in paths]
    if is_page_file(path) and "\0" not in path:
        on_disk = os.path.realpath(settings.folder / os.path.expanduser(path))
        yield [page for page in pages if location(page) == on_disk]
    endings = f"/{path.lower()}", note_file(f"/{path.lower()}")
    yield [page for page in pages if f"/{page.path.lower()}".endswith(endings)]
    yield [page for page in pages if route and route_of(page.path)[-len(route) :] == route]
    yield [record for record in records if record.title.lower() == name.lower()]
    yield [record for record in records if fold(record.title) == fold(name)]
    key = name_key(name)
    yield [r for r in records if key in map(name_key, [r.title, *r.aliases])]
    yield records if "/" not in name and not is_page_file(name) else []


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
