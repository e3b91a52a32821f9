"""`broken-anchor`: links to a heading or a block that the page does not have.

Generators differ in how they make an anchor of a heading, so only letters and digits are compared.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, cached_property, lru_cache
from urllib.parse import unquote

from ..files.languages import language_markers
from ..files.wording import Wording
from ..formats.addresses import is_page_file, link_path, url_route
from .links import has_links_to_keep, is_a_partial, links_to_check
from .rule import Complaint, Fault
from .wiki import Wiki, WikiPage

_NO_HEADING = Wording("{page} has no heading `#{anchor}`.", "{page} 中没有标题 `#{anchor}`。")
_NO_BLOCK = Wording("{page} has no block `{anchor}`.", "{page} 中没有块 `{anchor}`。")
_LIKELY = Wording("Did you mean the heading `{likely}`?", "是否应为标题 `{likely}`？")
_CORRECT = Wording(
    "Link to one that it has, or add this one.", "请链接到已有的位置，或补上这个锚点。"
)

_NOT_COMPARED = re.compile(r"[\W_]+")
_ID_ATTRIBUTE = re.compile(r"""=(?:(?<=\bid=)|(?<=\bname=))["']?([^\s"'<>]++)""")
_ID_IN_BRACES = re.compile(r"\{(?::|/\*)? ?#([^\s{}]++)")
_ID_IN_BRACKETS = re.compile(r"\[\[([\w.-]++)\]\]")
_TAG_OR_TARGET = re.compile(r"<[^<>]*+>|\]\([^()]*+\)|\{[^{}]*+\}")
# The second heading with one name gets `-1` or `_1`.
_REPEAT = re.compile(r"(.+)[-_](\d{1,3})")
# The top of the page, lines of its source, a footnote, quoted text, and a script's own routes.
_NO_HEADING_MEANT = re.compile(r"(?:top|_top|L\d+(?:-L\d+)?|fn(?:ref)?[:-]?\d.*|[:/!].*|.*[={].*)?")
# Text that a generator brings in from elsewhere, and that may have headings.
_INCLUDED = re.compile(
    r"\{\{?[<%]-? *[\w/-]*(?:include|readfile|import|embed|remote|render)"
    r"|\{\{% *(?!(?:alert|tab|param|pageinfo|note|warning|blocks/|details|steps|(?:rel)?ref))\w"
    r"|\nimport .*\.mdx?['\"]|--8<--|\{\{#include|<!-- ?@include|\n::: [\w]+\.\w|\n#+ .*\{\{"
)
_WITHIN_A_PAGE = re.compile(
    r"""#(?:(?<=\]\(#)(?P<inline>[^\s()]++)(?=\)| ["'])|(?<=href="#)(?P<html>[^"\n]++)"""
    r"|(?<=\]: #)(?P<defined>\S++)|(?<=\[\[#)(?P<wikilink>[^\[\]|\n]++)(?=\||\]\](?![(\[])))"
)
_MARKS_WITHIN_A_PAGE = re.compile(r'#(?:(?<=\]\(#)|(?<=href="#)|(?<=\]: #)|(?<=\[\[#))')
_COMMENT = re.compile(r"<!--.*?-->|\{/\*.*?\*/\}|%%.*?%%", re.DOTALL)


def broken_anchors(wiki: Wiki) -> Iterator[Fault]:
    """Check the links to a place in another page, and those within a page."""
    anchors_of = cache(_Anchors)
    for page, line, target, pages in _anchored_links(wiki):
        is_block = "#" not in target
        anchor = "^" + target.partition("^")[2] if is_block else target.partition("#")[2]
        anchor = unquote(anchor).strip()
        if _NO_HEADING_MEANT.fullmatch(anchor) or any(anchors_of(p).has(anchor) for p in pages):
            continue
        likely = "" if anchor[0] == "^" else anchors_of(pages[0]).most_like(anchor)
        message = _NO_BLOCK if anchor[0] == "^" else _NO_HEADING
        complaint = Complaint(message, _LIKELY if likely else _CORRECT)
        values: dict[str, object] = {"page": pages[0].place, "anchor": anchor, "likely": likely}
        yield Fault(page, line, complaint, target, values)


def _anchored_links(wiki: Wiki) -> Iterator[tuple[WikiPage, int, str, list[WikiPage]]]:
    """Yield a page, a line, a target, and the pages of which one must have its anchor."""
    for page, link, found in links_to_check(wiki):
        has_anchor = "#" in link.target or ("^" in link.target and link.kind != "markdown")
        if has_anchor and isinstance(found, WikiPage) and found.is_markdown:
            pages = [found]
            # Whether `/docs/a` keeps the reader's language depends on the site's templates.
            is_for_any_language = link.target[0] == "/" and not language_markers(link.target)
            if is_for_any_language and wiki.generator == "hugo":
                pages += wiki.by_route[wiki.route_of(found)]
            # A site may serve `a/b.md` as the folder `a/b/`, and `../` then leads to `a/`.
            elif link.kind == "markdown" and not is_page_file(path := link_path(link)):
                route = url_route(wiki.route_of(page), path)
                others = wiki.by_route.get(route, []) if route is not None else []
                pages += [other for other in others if other.languages == page.languages]
            # From `a.zh.md`, a site takes `b.md` for `b.zh.md`.
            elif wiki.generator and language_markers(page.place.removeprefix(page.folder)):
                twins = wiki.by_route[wiki.route_of(found)] if not found.languages else []
                pages += [twin for twin in twins if twin.languages == page.languages]
            yield page, link.line, link.target, pages
    for page in wiki.pages:
        if _MARKS_WITHIN_A_PAGE.search(page.record.text) and has_links_to_keep(page):
            if is_a_partial(wiki, page):
                continue
            for target, line in _links_within(page).items():
                yield page, line, target, [page]


def _links_within(page: WikiPage) -> dict[str, int]:
    """Find each `#anchor` that a page links to, with its first line. Records keep none."""
    record, found = page.record, dict[str, int]()
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), record.text)
    line, counted_to = 1, 0
    for link in _WITHIN_A_PAGE.finditer(text):
        line += text.count("\n", counted_to, link.start())
        counted_to = link.start()
        passage = record.passages.at(line)
        before = text[max(link.start() - 2_000, 0) : link.start()].rpartition("\n")[2]
        if link["defined"]:
            label = before.strip().removesuffix(":")
            is_link = not passage and label[:1] == "[" and label not in ("[//]", "[comment]")
        else:
            is_link = bool(passage and passage.kind != "code") and before.count("`") % 2 == 0
        if is_link:
            found.setdefault(link[0].rstrip("\\"), line)
    return found


class _Anchors:
    """The places in one page that a link can name."""

    def __init__(self, page: WikiPage) -> None:
        self._page, self._text = page, page.record.text
        names = [section.name for section in page.record.sections]
        keys = list(map(_key, names))
        self._names, self._counts = dict(zip(keys, names, strict=True)), Counter(keys)

    def has(self, anchor: str) -> bool:
        """Tell whether the page has an anchor, or may get it from text that it includes."""
        if anchor[0] == "^":
            return bool(re.search(rf"{re.escape(anchor)}[ \t]*$", self._text, re.M | re.I))
        if _key(anchor) in self._counts:
            return True
        # Obsidian names a heading under another as `Outer#Inner`.
        if "#" in anchor and all(_key(part) in self._counts for part in anchor.split("#")):
            return True
        repeat = _REPEAT.fullmatch(anchor)
        if repeat and self._counts[_key(repeat[1])] > int(repeat[2]):
            return True
        return _key(anchor) in self._other_keys or self._includes_text

    @cached_property
    def _includes_text(self) -> bool:
        return bool(_INCLUDED.search(self._text))

    @cached_property
    def _other_keys(self) -> set[str]:
        """Ids that the author gave, and other readings of the headings."""
        record, lines = self._page.record, self._page.lines
        names = [record.title, *_ID_ATTRIBUTE.findall(self._text)]
        names += _ID_IN_BRACES.findall(self._text)
        for section in record.sections:
            written = lines[section.line - 1]
            names += [written, _TAG_OR_TARGET.sub("", written), *_ID_IN_BRACKETS.findall(written)]
        return set(map(_key, names))

    def most_like(self, anchor: str) -> str:
        """Return the heading that an anchor most likely meant, or nothing."""
        close = get_close_matches(_key(anchor)[:100], self._names, 1, 0.7)
        return self._names[close[0]] if close else ""


@lru_cache(maxsize=4096)  # many pages have the same headings
def _key(text: str) -> str:
    return _NOT_COMPARED.sub("", unicodedata.normalize("NFKD", text)).lower()
