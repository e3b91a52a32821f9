"""The pages that one caller may see, by the names and addresses that links use."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

from ....schemas import fields
from ....schemas.query import Node, OneOf, Prefix, Term, all_of, any_of
from ....schemas.record import PageDetail, Record
from ...files.globs import folders_above
from ...formats.addresses import Route, folder_page_name, ids_in_path, route_of, url_route
from ...index.engine import IndexReader, all_records
from ...index.record_terms import DocKey
from ..query.demotion import PathDemotion

# Front matter that gives a page an address on its site, or an old one that redirects to it.
ADDRESS_KEYS = ("slug", "url", "permalink", "id", "aliases", "redirect_from")
# Folders that site generators serve as the root.
CONTENT_FOLDERS = frozenset(["content", "docs", "src", "source", "pages", "site", "website"])
# The `01-` that orders a file, or the date of a post. Docusaurus and Jekyll leave them out.
_NUMBER_PREFIX = re.compile(r"^(?:\d{4}-\d\d-\d\d|\d+)[-_.]+(?=\D)")
# Each source that has another inside it, that other source, and the folder that it has there.
Nested = tuple[tuple[str, str, str], ...]
Records = Callable[[], Iterable[Record]]


class Page:
    """What resolving a link needs to know of a page."""

    def __init__(self, key: DocKey, id: str, path: str, lang: str) -> None:
        self.key, self.id, self.path, self.lang = key, id, path, lang

    @cached_property
    def route(self) -> Route:
        """The parts of its path that a link to it on a site would have."""
        return route_of(self.path)


class PageEntry(Protocol):
    """What `SourcePages` reads of each page. The index's `RecordTerms` is one."""

    key: DocKey
    id: str
    path: str
    lang: str

    @property
    def source(self) -> str:
        """The name of its source."""

    @property
    def exact(self) -> str:
        """The `name_key` of each of its names, a line each."""


class SourcePages:
    """The visible pages in one source's folder. A hidden page is not here, as a missing one is not.

    `starts` has what goes before the paths of that source, and of each source inside it.
    `addressed` gives at least the records that have one of `ADDRESS_KEYS`, or `block_ids`.
    """

    def __init__(
        self, starts: dict[str, str], entries: Sequence[PageEntry], addressed: Records
    ) -> None:
        self.starts, self._entries, self._addressed = starts, entries, addressed
        self._routes: dict[tuple[str, bool], dict[Route, list[Page]]] = {}
        self.by_path: dict[str, Page] = {}
        for entry in entries:
            path = starts[entry.source] + entry.path
            self.by_path[path] = Page(entry.key, entry.id, path, entry.lang)

    @cached_property
    def by_name(self) -> dict[str, list[Page]]:
        """The pages by the `name_key` of a title, an alias, a top heading or a file name."""
        named = defaultdict(list)
        for entry in self._entries:
            for name in entry.exact.split("\n"):
                named[name].append(self.by_path[self.starts[entry.source] + entry.path])
        return named

    @cached_property
    def by_id(self) -> dict[str, list[Page]]:
        """The pages by their `ids_in_path` and their `block_ids`."""
        named = defaultdict(list)
        for path, page in self.by_path.items():
            for id in ids_in_path(path):
                named[id].append(page)
        for record in self._addressed():
            for id in block_ids(record):
                named[id].append(self.by_path[self.starts[record.source] + record.path])
        return named

    @cached_property
    def by_route_end(self) -> dict[str, list[tuple[Route, Page]]]:
        """Each route that leads to a page, by its last part."""
        routes = [(page.route, page) for page in self.by_path.values()]
        routes += [(short, page) for route, page in routes if (short := unnumbered(route)) != route]
        for record in self._addressed():
            page = self.by_path[self.starts[record.source] + record.path]
            routes += [(route, page) for route in declared_routes(replace(record, path=page.path))]
        ends = defaultdict(list)
        for route, page in routes:
            ends[route[-1] if route else ""].append((route, page))
        return ends

    def at_route(self, route: Route) -> list[Page]:
        """Return the pages that a whole route leads to."""
        return self._routes_to(route[-1] if route else "").get(route, [])

    def served_at(self, route: Route) -> list[Page]:
        """Return the pages that a route leads to from any of `CONTENT_FOLDERS`, or from the top."""
        return self._routes_to(route[-1] if route else "", True).get(route, [])

    def _routes_to(self, end: str, is_served: bool = False) -> dict[Route, list[Page]]:
        """Each version of a site has a page of one name, and a link must not try them all."""
        if (end, is_served) not in self._routes:
            pages = self._routes[end, is_served] = defaultdict(list)
            for route, page in self.by_route_end.get(end, ()):
                pages[route].append(page)
                while is_served and len(route) > 1 and route[0] in CONTENT_FOLDERS:
                    pages[route := route[1:]].append(page)
        return self._routes[end, is_served]

    @cached_property
    def folder_pages(self) -> dict[str, list[Page]]:
        """The pages that stand for their folders, by the `folder_page_name` that routes lack."""
        named = defaultdict(list)
        for path, page in self.by_path.items():
            if name := folder_page_name(path.rpartition("/")[2]):
                named[name].append(page)
        return named

    @cached_property
    def folders(self) -> set[Route]:
        """The routes of the folders that have pages in them."""
        paths = {folder for path in self.by_path for folder in folders_above(path)}
        routes = {route_of(f"{folder}index.md") for folder in paths}
        return {(), *routes, *map(unnumbered, routes)}

    @cached_property
    def folder_names(self) -> set[str]:
        """The name of each folder, as it stands in a route."""
        return {route[-1] for route in self.folders if route}


def unnumbered(route: Route) -> Route:
    """Return a route without the numbers that put its folders and its file in order."""
    return tuple([_NUMBER_PREFIX.sub("", part) if part[0].isdigit() else part for part in route])


def block_ids(record: Record) -> list[str]:
    """List the ids by which Logseq or SiYuan refers to a page and to its blocks."""
    blocks = record.detail.block_ids if isinstance(record.detail, PageDetail) else ()
    return [*blocks, *record.properties.get("id", ())]


def declared_routes(record: Record) -> list[Route]:
    """List the routes that a page's front matter gives it, beside that of its path."""
    routes, names = [], set(record.aliases)
    for key in ADDRESS_KEYS:
        for value in record.properties.get(key, ()):
            if "://" not in value and not (key == "aliases" and value in names):
                folder = () if value.startswith("/") else route_of(record.path)[:-1]
                routes.append(url_route(folder, value))
    return [route for route in routes if route is not None]


class Pages(ABC):
    """Reads each source's pages when they are first needed, and keeps them."""

    def __init__(self, nested: Nested, demotion: PathDemotion) -> None:
        self._nested, self.demotion = nested, demotion
        self._sources: dict[str, SourcePages] = {}

    def around(self, source: str) -> list[SourcePages]:
        """Return the visible pages in a source's folder, and in those of the sources around it."""
        for name in (outers := self._outers(source)):
            if name not in self._sources:
                starts = {inner: folder for outer, inner, folder in self._nested if outer == name}
                self._sources[name] = self._read({name: ""} | starts)
        return [self._sources[name] for name in outers]

    @abstractmethod
    def _read(self, starts: dict[str, str]) -> SourcePages:
        """Read the visible pages of the sources that `starts` names."""

    def _outers(self, source: str) -> list[str]:
        return [source, *(outer for outer, inner, _ in self._nested if inner == source)]


class IndexedPages(Pages):
    """The pages as the index has them. `lint` has them as the files are now."""

    def __init__(
        self, reader: IndexReader, visible: Node, nested: Nested, demotion: PathDemotion
    ) -> None:
        super().__init__(nested, demotion)
        self.reader = reader
        self.node = all_of([visible, Term(fields.KIND, "page")])

    def node_of(self, source: str) -> Node:
        """Match the visible pages whose links can lead to a source."""
        outers = self._outers(source)
        sources = {*outers, *(inner for outer, inner, _ in self._nested if outer in outers)}
        return all_of([self.node, OneOf(fields.SOURCE, tuple(sorted(sources)))])

    def _read(self, starts: dict[str, str]) -> SourcePages:
        node = all_of([self.node, OneOf(fields.SOURCE, tuple(starts))])
        addressed = any_of(Prefix(fields.PROPERTY, f"{key}:") for key in ADDRESS_KEYS)
        entries = self.reader.record_terms(self.reader.keys(node))
        records = partial(all_records, self.reader, all_of([node, addressed]))
        return SourcePages(starts, entries, records)
