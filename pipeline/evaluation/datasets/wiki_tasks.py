"""Search tasks that a translated wiki labels by its own structure.

A heading should find its page, in its own language or the other; a link's text should find its
target. Each task runs on a copy of the wiki, or of a part of it, that is written under `work`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from ....analyzers.folding import HAN_RUN, name_key
from ....analyzers.lexicon.word_lists import STOP_WORDS
from ....schemas.errors import UsageError
from . import mistakes
from .dataset import shuffle_key
from .translated_wiki import Page, TranslatedWiki
from .workspace import write_wiki

_NUMBERING = re.compile(
    r"^(?:(?:step|步骤)\s*\w+\s*[:：.]|第.步[:：]?|[\d.]+[\s.、]|[一二三四五六七八九十]、)\s*", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？；])")
_LONGEST_NAME = 60


class Question(NamedTuple):
    """A query, and what a search for it should give."""

    query: str
    # Any of these pages is a right hit.
    paths: list[str]
    # Words of the page that the hit's snippet should hold.
    answer: str | None = None


@dataclass(frozen=True)
class Task:
    """Questions of one kind, and the copy of the wiki that they are asked of."""

    name: str
    # Holds a mulu.toml. Sync it before the first search; several tasks share one.
    folder: Path
    questions: list[Question]


class _Draft(NamedTuple):
    """A question whose right page is known by its key, whatever copy of the wiki is searched."""

    query: str
    key: str
    answer: str | None = None


def make_tasks(folder: Path, work: Path, size: int = 80, seed: int = 0) -> list[Task]:
    """Make up to `size` questions for each task, from the wiki whose pages are under `folder`.

    Raises UsageError if no page has a translation.
    """
    wiki = TranslatedWiki(folder)
    if not wiki.paired:
        raise UsageError(
            f"{folder} has no page in both English and Chinese. Name a folder whose translations "
            "differ only by a language mark, as en/a.md and zh/a.md or a.md and a.zh.md do."
        )
    english, chinese = list(wiki.english.values()), list(wiki.chinese.values())
    dropped = set(sorted(wiki.paired, key=lambda key: shuffle_key(seed, key))[::2])
    kept_english = [page for page in english if page.key not in dropped]
    kept_chinese = [page for page in chinese if page.key not in dropped]
    copies = {
        "english": english,
        "chinese": chinese,
        "half-english": chinese + kept_english,
        "half-chinese": english + kept_chinese,
        "whole": wiki.pages,
    }
    for name, pages in copies.items():
        write_wiki(work / name, {page.path: page.text for page in pages})

    def task(name: str, copy: str, drafts: Iterable[_Draft]) -> Task:
        paths = defaultdict(list)
        for page in copies[copy]:
            paths[page.key].append(page.path)
        drawn = _draw([draft for draft in drafts if draft.key in paths], size, f"{seed} {name}")
        return Task(name, work / copy, [Question(q, paths[key], a) for q, key, a in drawn])

    def typed(mistake: Callable[[str, Random], str | None], titles: list[_Draft]) -> list[_Draft]:
        queries = ((mistake(title, Random(f"{seed} {title}")), key) for title, key, _ in titles)
        return _identifying([_Draft(query, key) for query, key in queries if query])

    en, zh = _translated_headings(wiki)
    hant = _in_traditional(zh)
    en_titles = _identifying([_Draft(page.title, page.key) for page in english])
    zh_titles = _identifying([_Draft(page.title, page.key) for page in chinese])
    zh_titles = [draft for draft in zh_titles if HAN_RUN.search(draft.query)]
    tasks = [
        task("cross/zh-en", "english", zh),
        task("cross/en-zh", "chinese", en),
        task("cross/hant-en", "english", hant),
        task("script/hant-hans", "chinese", hant),
        task("half/zh-en", "half-chinese", (draft for draft in zh if draft.key in dropped)),
        task("half/en-zh", "half-english", (draft for draft in en if draft.key in dropped)),
        task("heading/zh", "half-chinese", (draft for draft in zh if draft.key not in dropped)),
        task("heading/en", "half-english", (draft for draft in en if draft.key not in dropped)),
        task("words/zh", "half-chinese", _four_words(kept_chinese, seed)),
        task("words/en", "half-english", _four_words(kept_english, seed)),
        task("cut/en", "whole", typed(mistakes.cut_short, en_titles)),
        task("cut/zh", "whole", typed(mistakes.cut_short, zh_titles)),
        task("typo/en", "whole", typed(mistakes.mistyped, en_titles)),
        task("typo/homophone", "whole", typed(mistakes.with_homophone, zh_titles)),
        task("pinyin/full", "whole", typed(mistakes.in_pinyin, zh_titles)),
        task("pinyin/initials", "whole", typed(mistakes.as_initials, zh_titles)),
        task("link/text", "whole", _link_texts(wiki)),
        task("snippet/en", "english", _details(english, seed)),
        task("snippet/zh", "chinese", _details(chinese, seed)),
    ]
    return [task for task in tasks if task.questions]


def _draw(drafts: list[_Draft], size: int, seed: str) -> list[_Draft]:
    """Draw one question from each page in turn, so that long pages do not fill a task."""
    taken: dict[str, int] = defaultdict(int)
    turns = []
    for draft in sorted(drafts, key=lambda draft: shuffle_key(seed, draft.query)):
        taken[draft.key] += 1
        turns.append((taken[draft.key], draft))
    return [draft for _, draft in sorted(turns, key=lambda turn: turn[0])[:size]]


def _identifying(drafts: list[_Draft]) -> list[_Draft]:
    """Keep one draft for each short wording that belongs to one page alone."""
    by_wording = defaultdict(list)
    for draft in drafts:
        by_wording[name_key(draft.query)].append(draft)
    return [
        same[0]
        for wording, same in by_wording.items()
        if 2 <= len(wording) <= _LONGEST_NAME and len({draft.key for draft in same}) == 1
    ]


def _headings(page: Page) -> list[_Draft]:
    names = [page.title, *(text for _, text in page.headings)]
    return [_Draft(_NUMBERING.sub("", name), page.key) for name in names]


def _translated_headings(wiki: TranslatedWiki) -> tuple[list[_Draft], list[_Draft]]:
    """The titles and headings that identify a page in both languages: English, then Chinese."""
    unique = {
        (name_key(draft.query), draft.key)
        for pages in (wiki.english, wiki.chinese)
        for draft in _identifying([d for page in pages.values() for d in _headings(page)])
    }
    pairs: dict[_Draft, _Draft] = {}
    for key in wiki.paired:
        english, chinese = wiki.english[key], wiki.chinese[key]
        same_outline = [h[0] for h in english.headings] == [h[0] for h in chinese.headings]
        aligned = list(zip(_headings(english), _headings(chinese), strict=False))
        for en, zh in aligned if same_outline else aligned[:1]:
            translated = HAN_RUN.search(zh.query) and not HAN_RUN.search(en.query)
            if translated and {(name_key(en.query), key), (name_key(zh.query), key)} <= unique:
                pairs[en] = zh
    return list(pairs), list(dict.fromkeys(pairs.values()))


def _in_traditional(drafts: list[_Draft]) -> list[_Draft]:
    """The drafts that read differently in Taiwan's characters and words."""
    from opencc import OpenCC

    convert = OpenCC("s2twp").convert
    return [_Draft(hant, key) for query, key, _ in drafts if (hant := convert(query)) != query]


def _link_texts(wiki: TranslatedWiki) -> list[_Draft]:
    links = (
        _Draft(text, key)
        for page in wiki.pages
        for text, target in page.links
        if (key := wiki.resolve(page, target)) is not None
    )
    return [draft for draft in _identifying(list(links)) if len(_content_words(draft.query)) > 1]


def _content_words(text: str) -> list[str]:
    import rjieba

    words = (word for word in rjieba.cut(text) if word.isalpha() and len(word) > 1)
    return list(dict.fromkeys(word for word in words if word.lower() not in STOP_WORDS))


def _sentences(pages: list[Page], seed: int) -> Iterator[tuple[Page, list[str], Random]]:
    """The words of a few full sentences of each page, which no other page has."""
    owners = defaultdict(list)
    for page in pages:
        for sentence in {s for text in page.paragraphs for s in _SENTENCE_END.split(text)}:
            if 20 <= len(sentence) <= 160 and sentence.isascii() == (page.lang == "en"):
                owners[sentence].append(page)
    taken: dict[str, int] = defaultdict(int)
    for sentence in sorted(owners, key=lambda sentence: shuffle_key(seed, sentence)):
        page, *others = owners[sentence]
        if not others and taken[page.key] < 3 and len(words := _content_words(sentence)) >= 7:
            taken[page.key] += 1
            yield page, words, Random(f"{seed} {sentence}")


def _some(words: list[str], count: int, chance: Random) -> list[str]:
    return sorted(chance.sample(words, count), key=words.index)


def _four_words(pages: list[Page], seed: int) -> Iterator[_Draft]:
    for page, words, chance in _sentences(pages, seed):
        yield _Draft(" ".join(_some(words, 4, chance)), page.key)


def _details(pages: list[Page], seed: int) -> Iterator[_Draft]:
    """Ask by a page's title and three words of a sentence, for a word that only it has there."""
    for page, words, chance in _sentences(pages, seed):
        text = page.text.casefold()
        if answers := [word for word in words if text.count(word.casefold()) == 1]:
            answer = chance.choice(answers)
            asked = _some([word for word in words if word != answer], 3, chance)
            yield _Draft(" ".join([page.title, *asked]).strip(), page.key, answer)
