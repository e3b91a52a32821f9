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
from ....schemas.query import OneOf, PathGlob, all_of, any_of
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
from ...sources.local import locate
from ..query.demotion import Demotion
from ..searcher import NO_SUCH_RECORD, Searcher

_WIKILINK = re.compile(r"!?\[\[([^|#^]*)(?:#\^[^|]*|#([^|]*)|\^[^|]*)?(?:\|.*)?\]\]")
_WITH_LINE = re.compile(r"(.+?):([0-9]{1,9})(?:-([0-9]{1,9})|:.*)?", re.DOTALL)
_LISTED_CHOICES = 10
_DEEPEST = 64


def find_place(searcher: Searcher, name: str) -> tuple[Record, str | None, str | None]:
    """Do as `find_record`, and also return any lines that follow the name, as `A:B`.

    `NAME:A-B` means those lines. `NAME:LINE` means from there to the next heading or PDF page, and
    what vimgrep puts after it is passed over. A name that itself ends so comes first.
    """
    try:
        return *find_record(searcher, name), None
    except NotFoundError as error:
        place = _WITH_LINE.fullmatch(name[:MAX_QUERY_CHARS])
        if not place or isinstance(error, AmbiguousError):
            raise
    record, line = find_record(searcher, place[1])[0], int(place[2])
    if record.kind != "page":  # its text is not its file's
        return record, None, None
    starts = [*(section.line for section in record.sections), *record.page_starts]
    last = min((start - 1 for start in starts if start > line), default="")
    if (section := record.section_at(line)) and section.line == line:
        last = record.lines_of(section)[1]
    return record, None, f"{line}:{place[3] or last}"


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
        raise ambiguous(name, found)
    return found[0], heading


def ambiguous(name: str, found: list[Record]) -> AmbiguousError:
    """Return the error for a name that fits several records, which lists them."""
    choices = [PageRef(r.id, r.title, r.lang) for r in sorted(found, key=lambda r: r.id)]
    listed = "; ".join(f"{each.id} ({each.title})" for each in choices[:_LISTED_CHOICES])
    more = f"; and {n:,} more" if (n := len(choices) - _LISTED_CHOICES) > 0 else ""
    return AmbiguousError(
        f"`{name}` fits {len(found):,} records. Use an id: {listed}{more}.", choices
    )


def _readings(searcher: Searcher, name: str) -> Iterator[list[Record]]:
    """Yield the records that each reading of a name gives, strictest first."""
    path = unquote(name).replace("\\", "/") if is_page_file(name) else name
    keys = map(name_key, [name, *path_parts(path)[-1:]])
    paths = name, path, note_file(path)
    named = any_of([OneOf(fields.EXACT, tuple(keys)), OneOf(fields.PATH, paths)])
    is_file = is_page_file(path) or os.path.isabs(name) or name.endswith(".json")
    if is_file:
        named = any_of([named, OneOf(fields.PATH, (*_endings(path), *_endings(name)))])
    if bare := folder_page_name(path):
        in_any_case = "".join(f"[{letter}{letter.upper()}]" for letter in bare)
        named = any_of([named, PathGlob((f"{in_any_case}.*",))])
    records = list(all_records(searcher.reader, all_of([named, searcher.visible])))
    pages = [record for record in records if record.kind == "page"]
    settings, route = searcher.settings, url_route((), path)

    def location(record: Record) -> str | None:
        root = settings.sources[record.source].path
        return root and os.path.realpath(locate(settings.resolve(root), record.path))

    yield [record for record in records if record.path in paths]
    for spelling in dict.fromkeys([name, path]) if is_file and "\0" not in name + path else ():
        on_disk = os.path.realpath(settings.folder / os.path.expanduser(spelling))
        yield [record for record in records if location(record) == on_disk]
    endings = f"/{path.lower()}", note_file(f"/{path.lower()}")
    yield [page for page in pages if f"/{page.path.lower()}".endswith(endings)]
    yield [page for page in pages if route and route_of(page.path)[-len(route) :] == route]
    yield [record for record in records if record.title.lower() == name.lower()]
    yield [record for record in records if fold(record.title) == fold(name)]
    key = name_key(name)
    yield [r for r in records if key in map(name_key, [r.title, *r.aliases])]
    yield records if "/" not in name and not is_page_file(name) else []


def _endings(path: str) -> list[str]:
    parts = path.split("/")[-_DEEPEST:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
