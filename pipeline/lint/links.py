"""`broken-link` and `ambiguous-link`."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ...analyzers.folding import name_key
from ...schemas.record import Link
from ..files.languages import language_markers, without_language
from ..files.wording import Wording
from ..formats.addresses import (
    FILE_ENDING,
    folder_page_name,
    is_page_file,
    likely_places,
    link_path,
    url_route,
)
from ..formats.table import MARKDOWN
from ..search.links.resolve import NOT_A_PATH
from .rule import DID_YOU_MEAN, Complaint, Fault, once_for_a_wiki
from .sites import WITHOUT_FALLBACK
from .suggestions import Suggestions
from .wiki import Found, Wiki, WikiPage

_NO_PAGE = Wording("The link to `{target}` leads to no page.", "链接 `{target}` 指向的页面不存在。")
_NO_FILE = Wording("There is no file `{target}`.", "文件 `{target}` 不存在。")
_CORRECT = Wording(
    "Correct the link, add what it names, or remove it.", "请改正链接、补上目标，或删除链接。"
)
_OTHER_CASE = Complaint(
    Wording(
        "`{target}` is not in the letter case of {likely}, so a site would not serve it.",
        "`{target}` 与 {likely} 的大小写不一致，网站上将无法打开。",
    ),
    Wording("Spell it as the file is spelt.", "请按文件名的大小写书写。"),
)
_OTHER_LANGUAGE = Complaint(
    Wording(
        "`{target}` does not exist in this language, so a site would not serve it.",
        "`{target}` 没有该语言的版本，网站上将无法打开。",
    ),
    Wording("Translate {likely}, or link to it.", "请翻译 {likely}，或直接链接到它。"),
)
_AMBIGUOUS = Complaint(
    Wording("`{target}` fits {n} pages: {pages}.", "`{target}` 对应 {n} 个页面：{pages}。"),
    Wording("Add the folder to the link, or rename a page.", "请在链接中写明目录，或给页面改名。"),
)
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{")
# Hugo looks up what these shortcodes name, in any letter case and in the page's own language.
_HUGO_REFERENCE = re.compile(r"\{\{[<%] *(?:rel)?ref\b")
_PARTIAL = re.compile(r"(?<![^/])(?:_?(?:includes|partials|snippets)/|_(?!index\.)[^/]*$)")
# `$$a$$` or `$a$` within a line. In `$5 or $6`, the signs have other neighbours.
_FORMULA = re.compile(r"\$\$[^$]++\$\$|(?<!\\)\$(?![\s\d])[^$]++(?<=\S)\$(?!\d)")
_LISTED_PAGES = 4


def has_links_to_keep(page: WikiPage) -> bool:
    """Tell whether a page's links should work. Sources, logs and backups are never edited."""
    if page.role:
        return page.role == "index" or (page.role in ("topic", "top") and page.is_current)
    return page.is_current or page.is_demoted_by_owner


def is_a_partial(wiki: Wiki, page: WikiPage) -> bool:
    """Tell whether a site includes a page in others, from which its relative links then start."""
    return bool(wiki.generator and _PARTIAL.search(page.place))


@once_for_a_wiki
def links_to_check(wiki: Wiki) -> list[tuple[WikiPage, Link, Found]]:
    """List each link that should work, once for each page and target. `sources` have a rule."""
    checked = []
    for page, links in wiki.links.items():
        seen, is_partial = set(), is_a_partial(wiki, page)
        for link, found in links if has_links_to_keep(page) else ():
            if link.kind not in ("source", "reference") and link.target not in seen:
                seen.add(link.target)
                is_relative_to_another = is_partial and not link.target.startswith("/")
                if not (is_relative_to_another or _PLACEHOLDER.search(link.target)):
                    checked.append((page, link, found))
    return checked


def broken_links(wiki: Wiki) -> Iterator[Fault]:
    """Find the links to missing pages and files, and those that a site would not serve."""
    checker = _LinkChecker(wiki)
    for page, link, found in links_to_check(wiki):
        if isinstance(found, WikiPage):
            complaint, likely = checker.fault_if_found(page, link, found), found.place
        else:
            complaint, likely = checker.fault_if_not_found(page, link, found == "broken")
        if complaint:
            yield Fault(page, link.line, complaint, link.target, {"likely": likely})


class _LinkChecker:
    """Judges one wiki's links more strictly than a reader of the index needs."""

    def __init__(self, wiki: Wiki) -> None:
        self._wiki, self._suggestions = wiki, Suggestions(wiki)

    def fault_if_not_found(
        self, page: WikiPage, link: Link, is_broken: bool
    ) -> tuple[Complaint | None, str]:
        """Say what is wrong with a link that found no page, if anything, and what it may mean."""
        target = link_path(link)
        is_url = link.kind in ("markdown", "image")
        if is_url and NOT_A_PATH.search(target):
            return None, ""
        if FILE_ENDING.search(target) and not is_page_file(target) and not is_broken:
            return self._absent_file(page, target, is_url)
        is_missing = is_broken or (link.kind == "markdown" and self._is_inside(target))
        if not is_missing or self._has_file(page, target, is_url) or _needs_no_page(page, link):
            return None, ""
        likely = self._suggestions.page_for(page, target)
        if likely is None:
            return Complaint(_NO_PAGE, _CORRECT), ""
        return Complaint(_NO_PAGE, DID_YOU_MEAN), likely.place

    def _absent_file(
        self, page: WikiPage, target: str, is_url: bool
    ) -> tuple[Complaint | None, str]:
        files, places = self._wiki.attachments, likely_places(page.place, target)
        if self._has_file(page, target, is_url):
            return None, ""
        if target.startswith("/"):
            # A site serves more from its root than the source has, so the folder must be here.
            places = [p for p in places if f"{posixpath.dirname(p)}/" in files.folders]
            if self._wiki.generator:
                places = [p for p in places if re.search("(?<![^/])(?:static|public)/", p)]
        elif "/" in target and not target.startswith(".") and files.is_unknown(places[-1]):
            return None, ""
        if not places or files.is_unknown(places[0]):
            return None, ""
        # An image that only a hidden page shows is hidden with it, so no caller is told of one.
        name = posixpath.basename(target)
        named = files.ending_in(name) or self._suggestions.files_like(name)
        if not named or self._wiki.reader.access.restricted:
            return Complaint(_NO_FILE, _CORRECT), ""
        likely = next((path for path in named if _is_among(path, places)), named[0])
        return Complaint(_NO_FILE, DID_YOU_MEAN), likely

    def _has_file(self, page: WikiPage, target: str, is_url: bool) -> bool:
        """Tell whether a link names an attachment, or a folder of them."""
        files = self._wiki.attachments
        if not files.files:
            return False
        places = likely_places(page.place, target)
        if any(without_language(p) in files.in_any_language for p in places):
            return True
        if is_url and any(f"{place}/" in files.folders for place in places):
            return True
        if is_url and not self._is_a_vault:
            return False
        # An editor finds a file by the end of its path, wherever attachments are kept.
        named = files.ending_in(posixpath.basename(target))
        return any(_is_among(path, places) for path in named) or bool(files.ending_in(target))

    def _is_inside(self, target: str) -> bool:
        """Tell whether `/docs/a/b` should be a page, since most links to `/docs/` lead to one."""
        if not target.startswith("/") or _first_part(target) not in self._served_prefixes:
            return False
        route = url_route((), target) or ()
        return len(route) > 1 and route[-1] not in self._wiki.targets.folder_names

    @cached_property
    def _served_prefixes(self) -> set[str]:
        balance = Counter[str]()
        for links in self._wiki.links.values():
            for link, found in links:
                if link.kind == "markdown" and link.target.startswith("/"):
                    balance[_first_part(link.target)] += 1 if isinstance(found, WikiPage) else -1
        return {part for part, lead in balance.items() if lead > 0 and part}

    @cached_property
    def _is_a_vault(self) -> bool:
        """Whether its pages are read in an editor, which is not strict about a link's spelling."""
        wiki = self._wiki
        if wiki.generator:
            return False
        kinds = Counter(link.kind for page in wiki.pages for link in page.record.links)
        has_wikilinks = kinds["wikilink"] + kinds["embed"] > kinds["markdown"]
        return has_wikilinks or (wiki.root / ".obsidian").exists()

    def fault_if_found(self, page: WikiPage, link: Link, found: WikiPage) -> Complaint | None:
        """Say why a site would not serve a link that found its page, if it would not."""
        if link.kind != "markdown" or found is page or self._is_a_vault:
            return None
        target = link_path(link)
        wanted = posixpath.normpath(posixpath.join(posixpath.dirname(page.place), target))
        if wanted == found.place:
            return None
        is_file = target.lower().endswith(MARKDOWN.endings)
        if is_file or self._wiki.generator in WITHOUT_FALLBACK:
            asked = language_markers(wanted if is_file else f"{wanted}/")
            # `zh` in an address is the site's name for the folder `zh-cn`.
            if asked and asked[-1][:2] not in [has[:2] for has in found.languages or ["en"]]:
                return _OTHER_LANGUAGE
        if _differs_in_case(target, found.place, is_file):
            return None if _HUGO_REFERENCE.search(page.lines[link.line - 1]) else _OTHER_CASE
        return None


def _needs_no_page(page: WikiPage, link: Link) -> bool:
    """Tell whether a link is maths, or a tag as Logseq writes one: `#[[a b]]` or `tags:: [[a]]`."""
    line = page.lines[link.line - 1]
    is_a_tag = f"#[[{link.target}]]" in line or line.lstrip("- \t").startswith("tags:: ")
    return (is_a_tag and link.target in page.record.tags) or _is_in_a_formula(line, link)


def _is_in_a_formula(line: str, link: Link) -> bool:
    """Tell whether what looks like a link is maths, as `$R[[x]]$` and `$E[f](x)$` are."""
    if "$" not in line:
        return False
    written = f"]({link.target}" if link.kind == "markdown" else f"[[{link.target}"
    return written in line and written not in _FORMULA.sub("", line)


def _is_among(path: str, places: list[str]) -> bool:
    return path.lower() in map(str.lower, places)


def _first_part(target: str) -> str:
    """Return the first part of an address, after any language."""
    return without_language(f"{target.partition('#')[0]}/").split("/")[1]


def _differs_in_case(target: str, path: str, is_file: bool) -> bool:
    """Compare the ends of two paths. An address may be in lower case, as Hugo serves it."""
    written, real = target.rstrip("/").split("/"), path.split("/")
    if not language_markers(written[-1]):  # `a.md` may be `a.zh.md`
        real[-1] = without_language(real[-1])
    if not is_file:
        real = (
            real[:-1] if folder_page_name(real[-1]) else [*real[:-1], real[-1].rpartition(".")[0]]
        )
    pairs = zip(reversed(written), reversed(real), strict=False)
    return any(
        one != other and one.lower() == other.lower() and (is_file or one != one.lower())
        for one, other in pairs
    )


def ambiguous_links(wiki: Wiki) -> Iterator[Fault]:
    """Find the wikilinks whose name fits several current pages of one language and version."""
    reported = set()
    for page, link, found in links_to_check(wiki):
        fitting = sorted(other.place for other in fitting_pages(wiki, page, link, found))
        if len(fitting) > 1 and (page, target := link_path(link)) not in reported:
            reported.add((page, target))
            listed = ", ".join(fitting[:_LISTED_PAGES]) + ", …" * (len(fitting) > _LISTED_PAGES)
            yield Fault(page, link.line, _AMBIGUOUS, target, {"n": len(fitting), "pages": listed})


def fitting_pages(wiki: Wiki, page: WikiPage, link: Link, found: Found) -> list[WikiPage]:
    """List the current pages that a wikilink's name fits, unless its place settles which it is."""
    if link.kind not in ("wikilink", "embed") or not isinstance(found, WikiPage):
        return []
    target = link_path(link)
    # An editor takes a whole path, or the page beside this one, before any other.
    folder = "" if page.llm_wiki else page.folder
    settled = target.lower(), f"{folder}{target}".lower()
    if target[:1] in ("", ".", "/") or found.place.removesuffix(".md").lower() in settled:
        return []
    stem = target.lower().removesuffix(".md")
    named = wiki.targets.by_name.get(name_key(posixpath.basename(stem)), ())
    pages = [wiki.by_id[each.id] for each in named]
    pages = [
        page
        for page in pages
        if page.is_current and page.is_markdown and page.edition == found.edition
        if page.role not in ("raw", "archive") and not page.record.target
    ]

    def has_the_file_name(page: WikiPage) -> bool:
        path = f"/{posixpath.splitext(page.place)[0]}".lower().replace(" ", "-")
        return path.endswith(f"/{stem}".replace(" ", "-"))

    by_file_name = has_the_file_name(found) or "/" in stem
    return list(filter(has_the_file_name, pages)) if by_file_name else pages
