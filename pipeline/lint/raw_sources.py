"""`missing-source`, `uncited-source` and `stale`: how pages stand to the sources that they cite."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from ...schemas.record import Link
from ..files.globs import folders_above
from ..files.wording import Wording
from ..formats.addresses import link_path
from ..formats.dates import changed_date, parse_date
from ..formats.markdown.syntax import IMAGE_FILE
from .duplicates import WORD
from .rule import DID_YOU_MEAN, Complaint, Fault
from .suggestions import Suggestions
from .wiki import Found, Wiki, WikiPage

_MISSING = Wording("The source `{target}` is no file.", "来源 `{target}` 对应的文件不存在。")
_RESTORE = Wording("Correct the entry, or restore the file.", "请改正该条目，或恢复文件。")
_UNCITED = Complaint(
    Wording("No page cites this source.", "没有页面引用这个来源。"),
    Wording(
        "Add it to the `sources` of the pages that use it.", "请把它加入相关页面的 `sources`。"
    ),
)
_STALE = Complaint(
    Wording(
        "It was updated on {updated}, {n} days before {source} on its subject was ingested.",
        "此页更新于 {updated}，比相关来源 {source} 的收录早 {n} 天。",
    ),
    Wording("Revise it from that source, and set `updated`.", "请据该来源修订，并更新 `updated`。"),
)
_STALE_DAYS = 90
# An entry that is plainly a file's path, and not a book's title, a DOI or a site's name.
_PATH = re.compile(
    r"(?:\.{0,2}/)*raw/.+|.+\.(?:mdx?|markdown|pdf|txt|html?|docx?|pptx?|xlsx?|epub|csv|json)",
    re.IGNORECASE,
)
_RAW_PATH = re.compile(r"raw/[^\]\n,;)`'\"|#]++")


class _File(NamedTuple):
    source: str
    path: str


def missing_sources(wiki: Wiki) -> Iterator[Fault]:
    """Find the entries of `sources` that name no file, in a wiki whose entries name files."""
    entries = [
        (page, link, bool(_cited(wiki, page, link, found)))
        for page, links in wiki.links.items()
        if page.is_current and page.is_content
        for link, found in links
        if link.kind == "source"
    ]
    # A bare name is taken for a file's where most such names are.
    names = [exists for _, link, exists in entries if not _PATH.fullmatch(link_path(link))]
    names_are_files = 2 * sum(names) > len(names)
    paths_are_files = any(exists for _, _, exists in entries)
    suggestions = Suggestions(wiki)
    for page, link, exists in entries:
        target = link_path(link)
        if exists or _is_out_of_sight(wiki, page, target):
            continue
        if _PATH.fullmatch(target):
            is_missing = paths_are_files or bool(page.llm_wiki)
        else:
            is_wikilink = f"[[{link.target}" in page.lines[link.line - 1]
            is_missing = is_wikilink or (names_are_files and " " not in target)
        if is_missing:
            likely = suggestions.page_for(page, target)
            complaint = Complaint(_MISSING, DID_YOU_MEAN if likely else _RESTORE)
            values: dict[str, object] = {"likely": likely and likely.place}
            yield Fault(page, link.line, complaint, link.target, values)


def _cited(wiki: Wiki, page: WikiPage, link: Link, found: Found) -> list[str]:
    """List the paths that a link or an entry of `sources` leads to. A folder's ends in `/`."""
    if isinstance(found, WikiPage):
        return [found.place]
    files, target = wiki.attachments, link_path(link)
    starts = ["", *folders_above(page.place)]
    places = [posixpath.normpath(start + target.lstrip("/")) for start in starts]
    exact = [place for place in places if place in files.files]
    if not exact and link.kind == "source":
        exact = [f"{p}/" for p in places if f"{p}/" in files.folders or f"{p}/" in wiki.folders]
    return exact or files.ending_in(target) or files.by_name.get(target.lower(), [])


def _is_out_of_sight(wiki: Wiki, page: WikiPage, target: str) -> bool:
    """Tell whether an entry names a place that is excluded, or outside the wiki's folder."""
    has_raw = "raw/" in wiki.folders or "raw/" in wiki.attachments.folders
    is_beside_raw = not has_raw and wiki.root.name == "wiki" and (wiki.root.parent / "raw").is_dir()
    if target.startswith("raw/") and is_beside_raw:
        return True
    if target.startswith(("/", "~")) and not target.startswith("/raw/"):
        return True
    if target.startswith(("./", "../")):
        starts = [page.folder]
    else:
        raw_folders = page.llm_wiki.raw_folders if page.llm_wiki else ("",)
        starts = [folder.removesuffix("raw/") for folder in raw_folders]
    places = (posixpath.normpath(start + target.lstrip("/")) for start in starts)
    return any(map(wiki.attachments.is_unknown, places))


def uncited_sources(wiki: Wiki) -> Iterator[Fault]:
    """Find the files in `raw/` that no page names. `a.pdf` and its text `a.md` are one source."""
    raw_folders = tuple(folder for each in wiki.llm_wikis for folder in each.raw_folders)
    if not raw_folders:
        return
    cited = {_stem(path) for page in wiki.pages for path in _cited_by(wiki, page)}
    paths = {*wiki.by_place, *wiki.attachments.files}
    # The text comes first, so that it is the one to be reported.
    for path in sorted((p for p in paths if p.startswith(raw_folders)), key=_text_first):
        is_a_source = "raw/assets/" not in path and not IMAGE_FILE.search(path)
        if not is_a_source or posixpath.basename(_stem(path)).lower() in ("readme", "index"):
            continue
        if cited.isdisjoint([_stem(path), *folders_above(path)]):
            cited.add(_stem(path))
            yield Fault(
                wiki.by_place.get(path) or _File(*wiki.attachments.owner(path)), 1, _UNCITED
            )


def _text_first(path: str) -> tuple[bool, str]:
    return not path.endswith(".md"), path


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _cited_by(wiki: Wiki, page: WikiPage) -> Iterator[str]:
    """Yield what a page links to, and each path in `raw/` that it has, as in `^[raw/a.md]`."""
    if page.role in ("index", "log", "schema"):
        return
    for link, found in wiki.links.get(page, ()):
        # One source does not cite another, but its attachments belong to it.
        if page.role != "raw" or not (isinstance(found, WikiPage) and found.is_markdown):
            yield from _cited(wiki, page, link, found)
    for folder in page.llm_wiki.raw_folders if page.llm_wiki and page.role != "raw" else ():
        for written in _RAW_PATH.findall(page.record.text):
            for path in {written.strip(), written.split()[0].rstrip(".。，")}:
                if not path.endswith("/"):
                    yield folder + path.removeprefix("raw/")


def stale(wiki: Wiki) -> Iterator[Fault]:
    """Find the pages that are much older than a source which they cite, or which names them."""
    updated = {p: day for p in wiki.topics() if (day := _day(changed_date(p.record.properties)))}
    ingested = {
        page: day
        for page in wiki.pages
        if page.role == "raw"
        and (day := _day(parse_date(page.record.properties.get("ingested", [""])[0])))
    }
    if not updated or not ingested:
        return
    newest, oldest = max(ingested.values()), min(updated.values())
    old = [page for page, day in updated.items() if (newest - day).days > _STALE_DAYS]
    new = [page for page, day in ingested.items() if (day - oldest).days > _STALE_DAYS]
    mentions = _mentions(old, new)
    for page in old:
        sources = {*mentions[page], *(wiki.linked_from(page) & ingested.keys())}
        source = max(sources, key=lambda each: (ingested[each], each.place), default=None)
        if source and (days := (ingested[source] - updated[page]).days) > _STALE_DAYS:
            values = {"updated": updated[page], "n": days, "source": source.place}
            yield Fault(page, page.line_of("updated") or 1, _STALE, values=values)


def _day(moment: str | None) -> date | None:
    return date.fromisoformat(moment[:10]) if moment else None


def _mentions(pages: list[WikiPage], sources: list[WikiPage]) -> dict[WikiPage, list[WikiPage]]:
    """Find the sources that have each page's title, reading each source once.

    The letter case must be the title's, so that "go" is no mention of Go.
    """
    by_start = defaultdict(list)
    for page in pages:
        if len(page.record.title) > 1 and (words := WORD.findall(page.record.title)):
            by_start[tuple(words[:2])].append((f" {' '.join(words)} ", page))
    mentions = defaultdict(list)
    for source in sources if by_start else ():
        words = WORD.findall(f"{source.record.title} {source.record.body}")
        text = f" {' '.join(words)} "
        for start in by_start.keys() & {*zip(words), *pairwise(words)}:
            for title, page in by_start[start]:
                if page.llm_wiki == source.llm_wiki and title in text:
                    mentions[page].append(source)
    return mentions
