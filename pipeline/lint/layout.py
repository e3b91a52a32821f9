"""`orphan`, `not-in-index` and `oversized`."""

import re
from collections.abc import Iterator

from ..files.languages import without_language
from ..files.wording import Wording
from ..formats.addresses import Route
from .links import fitting_pages
from .rule import Complaint, Fault, once_for_a_wiki
from .sites import generator_of
from .wiki import Wiki, WikiPage

_ORPHAN = Complaint(
    Wording("No other current page links to it.", "没有其他现行页面链接到此页。"),
    Wording("Link to it from a related page, or archive it.", "请从相关页面链接到它，或将其归档。"),
)
_NOT_IN_INDEX = Complaint(
    Wording("{index} does not list it.", "{index} 没有收录此页。"),
    Wording("Add a line with a link and a summary there.", "请在其中加上一行链接和摘要。"),
)
_LONG_PAGE = Complaint(
    Wording("It has {n} lines, which is over {limit}.", "此页有 {n} 行，超过了 {limit} 行。"),
    Wording("Split it into pages that link to each other.", "请拆分成几个相互链接的页面。"),
)
_LONG_LOG = Complaint(
    Wording(
        "The log has {n} entries, which is over {limit}.", "日志有 {n} 条，超过了 {limit} 条。"
    ),
    Wording("Rename it log-YYYY.md, and start a new one.", "请改名为 log-YYYY.md，再新建日志。"),
)
_MOST_LINES = 200
_MOST_LOG_ENTRIES = 500
# Where readers and agents start, so that nothing need link to it.
_FRONT_PAGE = re.compile(
    r"(?:_?index|readme|home|summary|_sidebar|_navbar|log|agents|claude|changelog|license"
    r"|contributing|目录|索引|首页)\.\w+",
    re.IGNORECASE,
)
# In a wiki with fewer linked pages than this, readers find pages in some other way.
_LEAST_LINKED_SHARE = 0.2


def orphans(wiki: Wiki) -> Iterator[Fault]:
    """Find the current pages that no other links to. A link to a translation counts for all."""
    return _orphans_among(wiki, wiki.pages)


def orphans_where_links_matter(wiki: Wiki) -> Iterator[Fault]:
    """Find those in an llm-wiki, and the rest unless readers reach them by menus or folders."""
    rest = [page for page in wiki.pages if not page.llm_wiki]
    if not (wiki.generator or generator_of(wiki.root, [page.record for page in rest])):
        routes = set(map(wiki.route_of, rest))
        if len(routes & _linked_routes(wiki)) >= _LEAST_LINKED_SHARE * len(routes):
            return orphans(wiki)
    return _orphans_among(wiki, [page for page in wiki.pages if page.llm_wiki])


def _orphans_among(wiki: Wiki, pages: list[WikiPage]) -> Iterator[Fault]:
    for page in pages:
        needs_a_link = page.role == "topic" or (
            page.role in (None, "top") and not _is_a_front_page(page)
        )
        if needs_a_link and page.is_current and wiki.route_of(page) not in _linked_routes(wiki):
            yield Fault(page, 1, _ORPHAN)


def _is_a_front_page(page: WikiPage) -> bool:
    folder = page.llm_wiki.folder if page.llm_wiki else ""
    return bool(_FRONT_PAGE.fullmatch(without_language(page.place.removeprefix(folder))))


@once_for_a_wiki
def _linked_routes(wiki: Wiki) -> set[Route]:
    # Outside an llm-wiki, an index with no log beside it is a page like any other.
    lists = ("index.md", "log.md") if "log.md" in wiki.by_place else ()
    linked = set()
    for page in wiki.links:
        if page.is_current and page.is_content and page.place not in lists:
            linked |= set(map(wiki.route_of, _meant_by(wiki, page))) - {wiki.route_of(page)}
    return linked


def _meant_by(wiki: Wiki, page: WikiPage) -> set[WikiPage]:
    """Return the pages that a page links to. An ambiguous name may mean each that it fits."""
    fitting = (fitting_pages(wiki, page, link, found) for link, found in wiki.links.get(page, ()))
    return wiki.linked_from(page).union(*fitting)


def not_in_index(wiki: Wiki) -> Iterator[Fault]:
    """Find the pages that neither an llm-wiki's index nor one of its parts links to."""
    for llm_wiki in wiki.llm_wikis:
        index = wiki.by_place.get(f"{llm_wiki.folder}index.md")
        if not index or not index.is_markdown:
            continue
        parts = {index, *wiki.linked_from(index)}.intersection(wiki.pages_of(llm_wiki))
        parts = {part for part in parts if part.role == "index"}
        listed = {wiki.route_of(page) for part in parts for page in _meant_by(wiki, part)}
        for page in wiki.topics(llm_wiki):
            if wiki.route_of(page) not in listed:
                yield Fault(page, 1, _NOT_IN_INDEX, values={"index": index.place})


def oversized(wiki: Wiki) -> Iterator[Fault]:
    """Find the pages of an llm-wiki that are due to be split, and a log that is due to rotate."""
    for page in wiki.topics():
        if (lines := page.record.text.rstrip("\n").count("\n") + 1) > _MOST_LINES:
            yield Fault(page, 1, _LONG_PAGE, values={"n": lines, "limit": _MOST_LINES})
    for llm_wiki in wiki.llm_wikis:
        if log := wiki.by_place.get(f"{llm_wiki.folder}log.md"):
            entries = sum(section.level == 2 for section in log.record.sections)
            if entries > _MOST_LOG_ENTRIES:
                yield Fault(log, 1, _LONG_LOG, values={"n": entries, "limit": _MOST_LOG_ENTRIES})
