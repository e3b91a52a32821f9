"""Which page a link leads to, as Obsidian, Hugo and Docusaurus would have it.

The front matter's `slug`, `url`, `permalink`, `id`, `aliases` and `redirect_from` give a page more
addresses. The site's root may be above the source or a folder in it. Of several pages that fit, the
one in the nearest folder wins, and then the one in the same language. An address is taken to be
outside the source if the source has none of its folders.
"""

import posixpath
import re
from collections.abc import Iterable
from os.path import commonprefix
from typing import Literal

from ....analyzers.folding import name_key
from ....schemas.record import Link, Record
from ...files.globs import folders_above
from ...files.languages import language_markers, marks_chinese
from ...formats.addresses import (
    DIGIT,
    FILE_ENDING,
    YEAR,
    Route,
    day_key,
    folder_page_name,
    is_page_file,
    link_path,
    note_file,
    url_route,
)
from ...formats.table import is_document_file
from ..query.demotion import PathDemotion
from .pages import CONTENT_FOLDERS, Page, Pages, SourcePages, unnumbered

# A link that finds no page is `broken`, or `other`: an attachment, a folder, or outside the source.
Destination = Page | Literal["broken", "other"]

# `[[Node.js]]` is a page, so a wikilink needs one of these endings to be an attachment.
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|tiff?|pdf|epub|mp[34]|m4a|wav|ogg|flac|webm|mov|mkv"
    r"|canvas|base|excalidraw|drawio|xmind|zip|gz|docx?|xlsx?|pptx?|csv|txt|json|ya?ml|ipynb)$",
    re.IGNORECASE,
)
# A template, a variable, an e-mail address or a host without its scheme.
NOT_A_PATH = re.compile(r"[{}<>$]|^[^/]*@|^[\w.-]+\.(?:com|org|net|io|dev|cn)/")
_SOURCES_FOLDER = re.compile(r"(?<![^/])(?:raw|sources)/")
# How many parts a site may put before a source's own paths, as in `/docs/next/`.
_MAX_SITE_PREFIX = 2


class Resolver:
    """Resolves the links of one page: in its own source, and then in each source around that."""

    def __init__(self, pages: Pages, record: Record) -> None:
        self._resolvers = [
            _SourceResolver(each, record, pages.demotion) for each in pages.around(record.source)
        ]

    def resolve(self, link: Link) -> Destination:
        """Return the page that a link leads to, or say why there is none."""
        for resolver in self._resolvers:
            if isinstance(found := resolver.resolve(link), Page):
                break
        return found


class _SourceResolver:
    """Resolves the links of one page among the pages in one source's folder."""

    def __init__(self, pages: SourcePages, record: Record, demotion: PathDemotion) -> None:
        self._demotion = demotion
        path = pages.starts[record.source] + record.path
        self._pages, self._page, self._links = pages, pages.by_path[path], record.links
        self._folder = posixpath.dirname(path)
        self._folder_route = url_route((), self._folder) or ()
        self._known: dict[tuple[str, bool], Destination] = {}

    def resolve(self, link: Link) -> Destination:
        """Return the page that a link leads to, or say why there is none."""
        if link.kind == "image":
            return "other"
        if link.kind == "reference":
            return self._by_id(link.target) or self._named(link.target) or "other"
        if link.kind == "source":
            return self._source(link_path(link)) or "other"
        key = target, is_url = link_path(link), link.kind == "markdown"
        if key not in self._known:
            self._known[key] = self._url(target) if is_url else self._wikilink(target)
        return self._known[key]

    def _wikilink(self, target: str) -> Destination:
        """Go by name, and then by an id or a day."""
        if page := self._named(target) or self._by_id(day_key(target) or target):
            return page
        return "other" if _ATTACHMENT.search(target) else "broken"

    def _source(self, target: str) -> Page | None:
        """Find an entry of `sources`: a path from this folder or one above it, or a name.

        A page often has the name of its source, so it never finds itself, and `raw/` comes first.
        """
        pages, paths = self._pages, []
        for folder in (*reversed(folders_above(self._page.path)), ""):
            path = posixpath.normpath(folder + target.lstrip("/"))
            paths += [path, note_file(path)]
        if "/" in target:
            return next(filter(None, map(pages.by_path.get, paths)), None)
        has_ending = is_page_file(target) or _ATTACHMENT.search(target)
        name = name_key(posixpath.splitext(target)[0] if has_ending else target)
        named = [page for page in pages.by_name.get(name, ()) if page is not self._page]
        if has_ending:
            named = [page for page in named if f"/{page.path}".endswith(f"/{target}")]
        kept = [page for page in named if _SOURCES_FOLDER.search(page.path)]
        return self._nearest(kept or named, target)

    def _by_id(self, id: str) -> Page | None:
        # Every such id has a digit, so other names need not have the table made.
        return self._nearest(self._pages.by_id.get(id, ())) if DIGIT.search(id) else None

    def _named(self, name: str) -> Page | None:
        """Go by file name, and then by title or alias. A current page beats a demoted one."""
        page = self._file(name) or self._by_note_name(name)
        if page and ("/" in name or not name or not self._is_demoted(page)):
            return page
        named = () if _ATTACHMENT.search(name) else self._pages.by_name.get(name_key(name), ())
        current = [each for each in named if each is not self._page and not self._is_demoted(each)]
        if not page and not any(map(self._is_demoted, named)):
            return self._nearest(named)
        return self._nearest(current) or page or self._nearest(named)

    def _is_demoted(self, page: Page) -> bool:
        source = page.id.partition(":")[0]
        return self._demotion.applies(source, page.path.removeprefix(self._pages.starts[source]))

    def _by_note_name(self, target: str) -> Page | None:
        """Go by file name as an editor does, where `README` and `2025 Review` are whole names."""
        if named := self._pages.folder_pages.get(folder_page_name(target)):
            return self._nearest(named)
        if folder_page_name(posixpath.basename(target)) and not is_page_file(target):
            target = note_file(target)  # or its route would take it for one more folder
        return self._by_file_name(target, keep_numbers=True)

    def _url(self, target: str) -> Destination:
        """Go by the file if one is named, and then by the route that a site would serve."""
        if (is_page_file(target) or not target) and (page := self._file(target)):
            return page
        if NOT_A_PATH.search(target):
            return "other"
        found = self._from_root(target) if target.startswith("/") else self._relative(target)
        is_attachment = FILE_ENDING.search(target) and not is_page_file(target)
        return "other" if found == "broken" and is_attachment else found

    def _file(self, target: str) -> Page | None:
        """Find the page whose file is exactly the one named, from this page's folder."""
        if not target:
            return self._page
        path = posixpath.normpath(posixpath.join(self._folder, target)).lstrip("/")
        return self._pages.by_path.get(path) or self._pages.by_path.get(note_file(path))

    def _by_file_name(self, target: str, keep_numbers: bool = False) -> Page | None:
        """Find the nearest page whose path ends as the target does.

        With `keep_numbers`, `Review` is not `2025 Review`: only a site drops such a number.
        """
        is_relative = target.startswith(("./", "../"))
        wanted = url_route(self._folder_route if is_relative else (), target)
        if wanted is None:
            return None
        ending = self._pages.by_route_end.get(wanted[-1] if wanted else "", ())
        if keep_numbers:
            ending = [(r, p) for r, p in ending if r == p.route or r != unnumbered(p.route)]
        return self._nearest([p for route, p in ending if route[-len(wanted) :] == wanted], target)

    def _relative(self, target: str) -> Destination:
        # Site generators serve `a/b.md` as the folder `a/b/`, and authors link from there too.
        routes = [url_route(start, target) for start in (self._folder_route, self._page.route)]
        if is_page_file(target) and routes[1] == self._page.route:
            del routes[1]  # `index.md` is not this page
        for wanted in routes:
            if wanted is not None and (page := self._nearest(self._pages.at_route(wanted), target)):
                return page
        # Obsidian's Markdown links and Hugo's `ref` may give just the end of a path.
        if not target.startswith(("./", "../")) and (page := self._by_file_name(target)):
            return page
        leaves = posixpath.normpath(posixpath.join(self._folder, target)).startswith("..")
        is_folder = routes[0] in self._pages.folders and not is_page_file(target)
        return "other" if leaves or is_folder else "broken"

    def _from_root(self, target: str) -> Destination:
        """Resolve `/docs/a/`. The site's root may be above the source, or a folder inside it."""
        if (whole := url_route((), target)) is None:
            return "other"
        pages, own = self._pages, self._folder_route
        tails = [whole]
        while len(tails) <= _MAX_SITE_PREFIX and tails[-1] and self._is_site_prefix(tails[-1]):
            tails.append(tails[-1][1:])
        roots = [own[:depth] for depth in range(len(own) + 1)]
        for tail in tails:
            inner = (page for root in roots[1:] if tail for page in pages.at_route(root + tail))
            found = list(dict.fromkeys([*pages.served_at(tail), *inner]))
            # The outermost root is the likeliest, unless the others are versions of it.
            least = min((len(page.route) for page in found), default=0)
            if page := self._nearest([p for p in found if len(p.route) == least], target):
                return page
        # A post's address is often its date and its title, which may have a `/` in it.
        is_dated = any(map(YEAR.fullmatch, whole[:-1]))
        titles = (name_key("".join(whole[-n:])) for n in (1, 2) if is_dated)
        named = next(filter(None, map(pages.by_name.get, titles)), None)
        if named and (page := self._nearest(named, target)):
            return page
        if is_page_file(target):
            return "broken"
        if not whole or (len(tails) == 1 and self._is_under_prefix()):
            return "other"
        routes = [root + tail for root in roots for tail in tails]
        if any(root + tail in pages.folders for root in roots for tail in tails if tail):
            return "other"
        # Where the source has none of the folders on the way, another part of the site is meant.
        is_inside = any(route[:-1] in pages.folders for route in routes) or any(
            root + tail[:2] in pages.folders for root in roots for tail in tails if tail[2:]
        )
        return "broken" if is_inside else "other"

    def _is_site_prefix(self, route: Route) -> bool:
        """Tell whether a route's first part may be the site's name for the whole source."""
        if route[0] in self._pages.folder_names:
            return False
        return route[0] in CONTENT_FOLDERS or bool(self._pages.folder_names & {*route[1:-1][:2]})

    def _is_under_prefix(self) -> bool:
        """Tell whether the page's other links show that the site serves the source as `/docs/`."""
        starts = {link.target.split("/")[1] for link in self._links if link.target[:1] == "/"}
        return bool(starts & CONTENT_FOLDERS - self._pages.folder_names)

    def _nearest(self, pages: Iterable[Page], target: str = "") -> Page | None:
        """Choose by any language that the target names, then by folder, then by language.

        A note comes before a document, unless the target has that document's ending.
        """
        if len(pages := list(pages)) > 1:
            documents = [page for page in pages if is_document_file(page.path)]
            ending = posixpath.splitext(target)[1].lower()
            meant = [page for page in documents if ending and page.path.lower().endswith(ending)]
            pages = meant or [page for page in pages if not is_document_file(page.path)] or pages
        if len(pages) < 2:
            return pages[0] if pages else None
        own, named = self._page, language_markers(f"{target}/")
        folders, language = own.path.split("/")[:-1], named or language_markers(own.path)
        # Where a translation is lacking, a site serves the page in its default language.
        chinese = marks_chinese(f"{target}/")

        def distance(page: Page) -> tuple[object, ...]:
            other = language_markers(page.path) != language, marks_chinese(page.path) != chinese
            return (
                other if named else (),
                -len(commonprefix([folders, page.path.split("/")[:-1]])),
                other,
                -len(commonprefix([own.route, page.route])),
                page.lang != own.lang,
                page.path.count("/"),
                page.path,
            )

        return min(pages, key=distance)
