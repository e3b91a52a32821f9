"""`translation-missing` and `translation-behind`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from ...analyzers.folding import HAN_RUN
from ...schemas.passages import CODE
from ..files.globs import folders_above
from ..files.wording import Wording
from ..formats.dates import changed_date
from ..sources.git import has_content, is_content_of, last_commits
from .rule import Complaint, Fault, once_for_a_wiki
from .wiki import Wiki, WikiPage

_MISSING = Complaint(
    Wording("It has no translation in {target}.", "此页没有 {target} 译文。"),
    Wording("Translate it.", "请翻译此页。"),
)
_UNTRANSLATED = Complaint(
    Wording("Its translation {other} is still in this language.", "译文 {other} 仍是原文的语言。"),
    Wording("Translate the text of that file.", "请翻译该文件的内容。"),
)
_CATCH_UP = Wording("Bring it up to date with {other}.", "请对照 {other} 更新译文。")
_LACKS_SECTIONS = Complaint(
    Wording(
        "It has {has} of the {n} sections of its original.",
        "原文有 {n} 个小节，译文只有 {has} 个。",
    ),
    _CATCH_UP,
)
_OLDER = Complaint(
    Wording(
        "It last changed on {own}, and its original on {theirs}.",
        "译文最后修改于 {own}，而原文修改于 {theirs}。",
    ),
    _CATCH_UP,
)
_WORD = re.compile(r"[A-Za-z]{2,}")
# Fewer words than this may be names that need no translation.
_LEAST_WORDS = 8
# With no folder that marks the originals, this share of them must have translations.
_LEAST_TRANSLATED_SHARE = 1 / 3
# Chinese is taken for the original language if it has this many times the pages of English.
_CLEAR_LEAD = 1.25


class _Pairs(NamedTuple):
    """The originals in a wiki, and each translation with its original."""

    originals: list[WikiPage]
    translations: list[tuple[WikiPage, WikiPage]]


def _language(page: WikiPage) -> str:
    return page.languages[-1] if page.languages else ""


@once_for_a_wiki
def _pairs(wiki: Wiki) -> _Pairs:
    """Pair the pages. An original is in the stated language, has no mark, or is in English."""
    counts = Counter(map(_language, wiki.pages))
    pairs = _Pairs([], [])
    if len(counts) < 2:
        return pairs
    english = max((name for name in counts if name[:2] == "en"), key=counts.__getitem__, default="")
    commonest = max(filter(None, counts), key=counts.__getitem__)
    is_first = english and counts[commonest] >= _CLEAR_LEAD * counts[english]
    stated = (wiki.reader.settings.lint.original_language or "").lower().replace("_", "-")
    marked = stated or (commonest if is_first else english)
    if not marked and not counts[""]:
        marked = commonest
    for group in wiki.by_route.values():
        pages = [p for p in group if p.is_current and p.is_content]
        originals = [p for p in pages if _language(p) == marked]
        originals = originals or [p for p in pages if not p.languages]
        if originals:
            pairs.originals.append(first := originals[0])
            others = (p for p in pages if p.languages and _language(p) != _language(first))
            pairs.translations.extend((page, first) for page in others)
    return pairs


def missing_translations(wiki: Wiki) -> Iterator[Fault]:
    """Find the originals that lack a translation which the pages around them have."""
    pairs = _pairs(wiki)
    has = defaultdict(set)
    for page, original in pairs.translations:
        has[original].add(_language(page))
        if _is_untranslated(page, original):
            yield Fault(original, 1, _UNTRANSLATED, _language(page), {"other": page.place})
    wanted = _translated_folders(pairs)

    @cache
    def languages_in(folder: str, is_marked: bool) -> set[str]:
        return {
            name for above in _folders_to(folder) for name in wanted.get((above, is_marked), ())
        }

    for page in pairs.originals:
        lacking = languages_in(page.folder, bool(page.languages)).difference(has.get(page, ()))
        for language in sorted(lacking) if lacking and not _is_a_draft(page) else ():
            yield Fault(page, 1, _MISSING, language)


def _folders_to(folder: str) -> list[str]:
    return ["", *folders_above(f"{folder}-")]


def _is_a_draft(page: WikiPage) -> bool:
    return page.record.properties.get("draft") == ["true"]


def _translated_folders(pairs: _Pairs) -> dict[tuple[str, bool], set[str]]:
    """Give the languages of each folder of originals, by it and whether their paths are marked."""
    translated = Counter[tuple[str, bool, str]]()
    for page, original in pairs.translations:
        # A README in two languages does not make a translated wiki.
        if original.languages or not original.place.lower().endswith("readme.md"):
            translated[_top_folder(page, original), bool(original.languages), _language(page)] += 1
    sizes = Counter(
        f for page in pairs.originals if not page.languages for f in _folders_to(page.folder)
    )
    folders = defaultdict(set)
    for (folder, is_marked, language), count in translated.items():
        if is_marked or count >= _LEAST_TRANSLATED_SHARE * sizes[folder]:
            folders[folder, is_marked].add(language)
    return folders


def _top_folder(page: WikiPage, original: WikiPage) -> str:
    """Return the original's folder above what both paths end in: `v1/en/` for `v1/zh/a/b.md`.

    Where a file's name has the language, as in `a/b.zh.md`, it is the file's own folder.
    """
    folders, others = (each.place.split("/")[:-1] for each in (original, page))
    while folders != others and folders and others and folders[-1] == others[-1]:
        del folders[-1], others[-1]
    return "".join(f"{name}/" for name in folders)


def _is_untranslated(page: WikiPage, original: WikiPage) -> bool:
    """Tell whether a translation's prose is, all but a few words, in its original's language."""
    is_for_chinese = _language(page)[:2] != "en"
    if page.lang[:2] != original.lang[:2] or page.lang[:2] != ("en" if is_for_chinese else "zh"):
        return False
    lines = page.record.body.split("\n")
    for first, last in page.record.passages.ranges_of(CODE):
        lines[first - 1 : last] = [""] * (last - first + 1)
    # A list of links is often all names, in any language.
    pairs = zip(lines, page.lines, strict=False)
    prose = "\n".join([line for line, written in pairs if "](" not in written[:40]])
    han = 0 if prose.isascii() else sum(map(len, HAN_RUN.findall(prose)))
    words = len(_WORD.findall(prose, 0, len(prose) if han else 1_000))
    if is_for_chinese:
        return words >= _LEAST_WORDS and han * 20 < words
    return han >= 2 * _LEAST_WORDS and words < han


def translations_behind(wiki: Wiki) -> Iterator[Fault]:
    """Find the translations that lack sections, or are older than their originals."""
    translations = _pairs(wiki).translations
    commits = _commit_times(wiki, {page for pair in translations for page in pair})
    for page, original in translations:
        values: dict[str, object] = {"other": original.place}
        has, wanted = _sections(page), _sections(original)
        # A translation that merely leaves out a heading still has the passages under it.
        if has < wanted and _passages(page) < _passages(original):
            complaint, values = _LACKS_SECTIONS, values | {"has": has, "n": wanted}
        elif (times := _last_changes(page, original, commits)) and times[0] < times[1]:
            complaint, values = _OLDER, values | {"own": times[0][:10], "theirs": times[1][:10]}
        else:
            continue
        if not _is_untranslated(page, original):
            yield Fault(page, 1, complaint, original.id, values)


def _sections(page: WikiPage) -> int:
    """Count the headings, less one that is the page's title."""
    sections = page.record.sections
    return len(sections) - bool(sections and sections[0].level == 1)


def _passages(page: WikiPage) -> int:
    return len(page.record.passages) - len(page.record.sections)


def _last_changes(
    page: WikiPage, original: WikiPage, commits: dict[WikiPage, str]
) -> tuple[str, str] | None:
    """Return when each last changed, by what both say or else by git, never by a file's time."""
    own, theirs = (changed_date(each.record.properties) for each in (page, original))
    if own and theirs:
        return own[:10], theirs[:10]
    return (commits[page], commits[original]) if page in commits and original in commits else None


def _commit_times(wiki: Wiki, pages: set[WikiPage]) -> dict[WikiPage, str]:
    """Ask git when each page was last committed. One that has been edited since is left out."""
    times = {}
    for source in {page.source for page in pages} - wiki.reader.from_index:
        files = {page.record.file: page for page in pages if page.source == source}
        root = str(wiki.reader.selections[source].root)
        for file, (blob, seconds) in last_commits(root, files).items():
            page = files[file]
            if is_content_of(blob, page.record.text.encode()) or has_content(
                f"{root}/{file}", blob
            ):
                times[page] = datetime.fromtimestamp(seconds, UTC).isoformat()
    return times
