"""What a rule may read: the pages of one folder that the caller may see, and their links."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import Literal

from ...analyzers.folding import name_key
from ...schemas.record import Link, Record
from ...schemas.settings import Source
from ..files.globs import folders_above
from ..files.languages import language_markers
from ..formats.addresses import Route
from ..index.documents import names_of
from ..index.record_terms import DocKey
from ..search.links.pages import ADDRESS_KEYS, Page, Pages, SourcePages, block_ids
from ..search.links.resolve import Resolver
from ..search.query.demotion import PathDemotion
from .attachments import Attachments
from .llm_wiki import LlmWiki, Role, find_llm_wikis, llm_wikis_around
from .reading import PageReader, ReadPage
from .sites import Generator, generator_of

_VERSION_FOLDER = re.compile(
    r"(?<![^/])(?:v\d[\d.x]*|\d+\.[\d.x]+|(?:version|release)-[^/]+|current|latest|next|stable)/"
)


class WikiPage:
    """A page in a `Wiki`. It is also the `PageEntry` by which links find it."""

    def __init__(self, read: ReadPage, start: str) -> None:
        self.record, self.is_markdown, self.problems = read
        record = read.record
        self.id, self.source, self.path = record.id, record.source, record.path
        self.lang = record.lang
        self.key: DocKey = record.id
        # Its path from the wiki's folder, which is longer than `path` in a source within a source.
        self.place = start + record.path
        self.folder = self.place[: self.place.rfind("/") + 1]
        # The languages that its path marks.
        self.languages = tuple(language_markers(self.place))
        # Those and its versions. Pages of two editions are no duplicates of each other.
        self.edition = self.languages + _versions_in(self.folder)
        # Whether it is not demoted; and whether `demote` in mulu.toml is why it is.
        self.is_current, self.is_demoted_by_owner = True, False
        # The llm-wiki that it is part of, and what it is there.
        self.llm_wiki: LlmWiki | None = None
        self.role: Role | None = None

    @property
    def exact(self) -> str:
        """The keys of its names, one on each line, as the index has them."""
        return "\n".join(filter(None, dict.fromkeys(map(name_key, names_of(self.record)))))

    @property
    def is_content(self) -> bool:
        """Whether it is an ordinary page, and not an llm-wiki's index, log, source or the like."""
        return self.role in (None, "topic", "top")

    @cached_property
    def lines(self) -> list[str]:
        """Its lines as they are written."""
        return self.record.text.split("\n")

    def line_of(self, key: str) -> int | None:
        """Return the line on which its front matter has a key."""
        start = re.compile(rf"""["']?{re.escape(key)}["']? *[:=]""", re.IGNORECASE)
        passages = self.record.passages
        above = self.lines[: passages[0].first_line - 1] if len(passages) else self.lines
        return next((n for n, line in enumerate(above, 1) if start.match(line)), None)


# Where a link leads: to a page, to a page that is missing, or to something that is no page.
Found = WikiPage | Literal["broken", "other"]


class Wiki(Pages):
    """A source that lies in no other, together with the sources inside it."""

    def __init__(self, reader: PageReader, name: str) -> None:
        nested = tuple((n.outer.name, n.inner.name, n.folder) for n in reader.nested)
        self.reader, self.name, self.root = reader, name, reader.selections[name].root
        # What goes before the paths of each of its sources.
        self.starts = {name: ""} | {inner: start for outer, inner, start in nested if outer == name}
        # With its documents, which are only the targets of links.
        self.all_pages = [
            WikiPage(read, start)
            for source, start in self.starts.items()
            for read in reader.pages(source)
        ]
        self.pages = [page for page in self.all_pages if page.is_markdown]
        self.by_id = {page.id: page for page in self.all_pages}
        self.by_place = {page.place: page for page in self.all_pages}
        self.folders = _folders(self.by_place)
        self.llm_wikis = find_llm_wikis(self.by_place.keys() | self.folders)
        around = llm_wikis_around({page.folder for page in self.all_pages}, self.llm_wikis)
        demotion = _Demotion(reader.settings.sources, self.all_pages)
        super().__init__(nested, demotion)
        for page in self.all_pages:
            if demotion.applies(page.source, page.path):
                page.is_current = False
                page.is_demoted_by_owner = reader.settings.sources[page.source].demote is not None
            for each in around[page.folder]:
                if role := each.role_of(page.place):
                    page.llm_wiki, page.role = each, role
                    break

    def _read(self, starts: dict[str, str]) -> SourcePages:
        pages = [page for page in self.all_pages if page.source in starts]

        def addressed() -> Iterator[Record]:
            records = (page.record for page in pages)
            return (r for r in records if r.properties.keys() & ADDRESS_KEYS or block_ids(r))

        return SourcePages(starts, pages, addressed)

    @cached_property
    def targets(self) -> SourcePages:
        """Its pages by the names and addresses that links use."""
        return self.around(self.name)[0]

    def route_of(self, page: WikiPage) -> Route:
        """Return a page's route, which its translations share."""
        return self.targets.by_path[page.place].route

    @cached_property
    def links(self) -> dict[WikiPage, list[tuple[Link, Found]]]:
        """Where each link leads, in the order of the lines, for each page that has any."""
        links = {}
        for page in self.pages:
            if page.record.links:
                resolve = Resolver(self, page.record).resolve
                links[page] = [
                    (link, self.by_id[to.id] if isinstance(to := resolve(link), Page) else to)
                    for link in sorted(page.record.links, key=lambda link: link.line)
                ]
        return links

    def linked_from(self, page: WikiPage) -> set[WikiPage]:
        """Return the other pages that a page links to or has among its `sources`."""
        return {to for _, to in self.links.get(page, ()) if isinstance(to, WikiPage)} - {page}

    @cached_property
    def by_route(self) -> dict[Route, list[WikiPage]]:
        """The Markdown pages in groups, each of a page and its translations."""
        groups = defaultdict(list)
        for page in self.pages:
            groups[self.route_of(page)].append(page)
        return groups

    @cached_property
    def attachments(self) -> Attachments:
        """Its files that are not Markdown."""
        return Attachments(self.reader, self.name)

    @cached_property
    def generator(self) -> Generator | None:
        """What makes a site of it, if it is one."""
        if self.llm_wikis:
            return None
        return generator_of(self.root, [page.record for page in self.pages])

    @cached_property
    def _by_llm_wiki(self) -> dict[LlmWiki | None, list[WikiPage]]:
        pages = defaultdict(list)
        for page in self.pages:
            pages[page.llm_wiki].append(page)
        return pages

    def pages_of(self, llm_wiki: LlmWiki) -> list[WikiPage]:
        """Return the Markdown pages of one of its llm-wikis."""
        return self._by_llm_wiki[llm_wiki]

    def topics(self, llm_wiki: LlmWiki | None = None) -> Iterator[WikiPage]:
        """Yield the pages that the conventions are about, in one of its llm-wikis or in all."""
        for page in chain(*map(self.pages_of, [llm_wiki] if llm_wiki else self.llm_wikis)):
            is_topic = page.role == "topic" or (
                page.role == "top" and "type" in page.record.properties
            )
            if is_topic and page.is_current:
                yield page


class _Demotion(PathDemotion):
    """Goes by the files that are there now."""

    def __init__(self, sources: dict[str, Source], pages: list[WikiPage]) -> None:
        super().__init__(sources)
        self._titles: dict[str, dict[str, str]] = defaultdict(dict)
        for page in pages:
            self._titles[page.source][page.path] = page.record.title
        self._folders = {source: _folders(paths) for source, paths in self._titles.items()}

    def _exist(self, source: str, paths: list[str]) -> list[bool]:
        return [path in self._titles[source] or path in self._folders[source] for path in paths]

    def _share_a_title(self, source: str, path: str, other: str) -> bool:
        return name_key(self._titles[source][path]) == name_key(self._titles[source][other])


@lru_cache(maxsize=1024)
def _versions_in(folder: str) -> tuple[str, ...]:
    return tuple(_VERSION_FOLDER.findall(folder))


def _folders(paths: Iterable[str]) -> set[str]:
    nearest = {path[: path.rfind("/") + 1] for path in paths}
    return {folder for path in nearest for folder in folders_above(f"{path}-")}
