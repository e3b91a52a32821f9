"""`duplicate`: pages of one language and version with the same title or nearly the same text.

Only pages that share the start or the end of a long line are compared, so the work grows with the
number of pages and not with its square.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from ...analyzers.folding import HAN
from ...analyzers.language import is_chinese
from ..files.copies import originals
from ..files.wording import Wording
from .rule import Complaint, Fault
from .wiki import Wiki, WikiPage

_SAME_TITLE = Complaint(
    Wording("It has the same title as {other}: {title}.", "与 {other} 的标题相同：{title}。"),
    Wording("Merge the two, or give one another title.", "请合并两页，或修改其中一页的标题。"),
)
_SAME_TEXT = Complaint(
    Wording("It has nearly the same text as {other}.", "与 {other} 的内容几乎相同。"),
    Wording("Merge the two, and keep one.", "请合并两页，只保留一页。"),
)
WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_VERSION_OR_DATE = re.compile(r"(?<![a-z])v\d[\d.]*|\d+(?:[._-]\d+)+|(?:19|20)\d{2,6}")
_GENERATED = re.compile(r"(?i:auto[-_ ]?generated)|DO NOT EDIT|自动生成")
_LEAST_CHARS = 100
# The share of their shingles, or runs of three words, that two texts must have in common.
_LEAST_SHARED = 0.85
# In a shorter text, such as a stub, the few words that differ are all that it says.
_LEAST_SHINGLES = 30
# A fingerprint is the start or the end of one of a page's longest lines.
_LONGEST_LINES = 2
_FINGERPRINT_CHARS = 32
# A line that more pages than this have is a template's, and says nothing about them.
_MOST_WITH_A_FINGERPRINT = 5
_MOST_COMPARED = 2
_PAGES_KEPT = 16
# Before two texts are compared, this share of so many samples of one must be in the other.
_SAMPLES = 32
_LEAST_FOUND = 0.6


def duplicates(wiki: Wiki) -> Iterator[Fault]:
    """Report each page but the first of those that are alike."""
    editions = defaultdict(list)
    for page in sorted(wiki.pages, key=lambda p: (not p.is_current, len(p.place), p.place)):
        is_a_copy = not page.is_current and not page.is_demoted_by_owner and originals(page.place)
        if page.is_content and not page.record.target and (page.is_current or is_a_copy):
            editions[page.edition].append(page)
    for pages in editions.values():
        alike = {page: (first, _SAME_TITLE) for page, first in _same_titles(wiki, pages)}
        alike |= {page: (first, _SAME_TEXT) for page, first in _same_texts(pages)}
        for page, (first, complaint) in alike.items():
            if not _are_versions(page, first):
                values: dict[str, object] = {"other": first.place, "title": page.record.title}
                yield Fault(page, 1, complaint, first.id, values)


def _are_versions(page: WikiPage, other: WikiPage) -> bool:
    return len({_VERSION_OR_DATE.sub("", each.place.lower()) for each in (page, other)}) == 1


def _same_titles(wiki: Wiki, pages: list[WikiPage]) -> Iterator[tuple[WikiPage, WikiPage]]:
    firsts: dict[tuple[object, ...], WikiPage] = {}
    for page in pages:
        record = page.record
        # A page with no title of its own is shown by its file's name, as each `README` is.
        if "title" in record.properties or any(s.level == 1 for s in record.sections[:1]):
            # A site's menu shows a title under its section, so each section may have an "Overview".
            section = wiki.route_of(page)[:-1] if wiki.generator else ()
            key = record.title if wiki.generator else record.title.casefold()
            first = firsts.setdefault((key, section, page.lang, page.llm_wiki), page)
            if first is not page:
                yield page, first


def _same_texts(pages: list[WikiPage]) -> Iterator[tuple[WikiPage, WikiPage]]:
    firsts: dict[str, WikiPage] = {}
    by_fingerprint = defaultdict(list)
    for page in pages:
        if len(body := page.record.body.strip()) < _LEAST_CHARS:
            continue
        if (first := firsts.setdefault(body, page)) is not page:
            if len(WORD.findall(body, 0, 10 * _LEAST_CHARS)) * 5 >= _LEAST_CHARS:
                yield page, first
            continue
        for line in sorted(body.split("\n"), key=len)[-_LONGEST_LINES:]:
            if len(line := line.strip()) >= _FINGERPRINT_CHARS // 2:
                for fingerprint in {line[:_FINGERPRINT_CHARS], line[-_FINGERPRINT_CHARS:]}:
                    by_fingerprint[fingerprint].append(page)
    earlier_pages = defaultdict[WikiPage, Counter[WikiPage]](Counter)
    for sharing in by_fingerprint.values():
        for at in range(1, len(sharing)) if len(sharing) <= _MOST_WITH_A_FINGERPRINT else ():
            earlier_pages[sharing[at]].update(p for p in sharing[:at] if p is not sharing[at])
    # Shingles take long to find and much room to keep, so those of a few pages are kept, and
    # the pages that descend from one are compared one after another.
    shingles_of = lru_cache(_PAGES_KEPT)(_shingles)
    for page in sorted(earlier_pages, key=_ancestors(pages, earlier_pages).__getitem__):
        # A program writes much the same about things that differ.
        if not _GENERATED.search(page.record.text, 0, 1_000):
            likeliest = (other for other, _ in earlier_pages[page].most_common(_MOST_COMPARED))
            if alike := next((p for p in likeliest if _are_alike(page, p, shingles_of)), None):
                yield page, alike


def _ancestors(
    pages: list[WikiPage], earlier_pages: dict[WikiPage, Counter[WikiPage]]
) -> dict[WikiPage, int]:
    """Give each page the number of the first page in the chain of its likeliest originals."""
    numbers: dict[WikiPage, int] = {}
    for number, page in enumerate(pages):
        earlier = earlier_pages.get(page)
        numbers[page] = numbers[earlier.most_common(1)[0][0]] if earlier else number
    return numbers


def _are_alike(
    page: WikiPage, other: WikiPage, shingles_of: Callable[[str, bool], set[int]]
) -> bool:
    text, other_text, by_character = page.record.body, other.record.body, is_chinese(page.lang)
    shorter, longer = sorted([len(text), len(other_text)])
    if shorter < _LEAST_SHARED * longer:
        return False
    # Most pairs fail this quick test: a few samples of one text are looked for in the other.
    width = 8 if by_character else 24
    starts = range(0, len(text) - width, max(len(text) // _SAMPLES, 1))
    if sum(text[at : at + width] in other_text for at in starts) < _LEAST_FOUND * len(starts):
        return False
    own, others = shingles_of(text, by_character), shingles_of(other_text, by_character)
    most = max(len(own), len(others))
    return most >= _LEAST_SHINGLES and len(own) - len(own - others) >= _LEAST_SHARED * most


def _shingles(text: str, by_character: bool) -> set[int]:
    """Return the hashes of the runs of three words. In Chinese, six characters stand for those."""
    words = text.lower().split()
    units, length = (list("".join(words)), 6) if by_character else (words, 3)
    return set(map(hash, zip(*(units[start:] for start in range(length)), strict=False)))
