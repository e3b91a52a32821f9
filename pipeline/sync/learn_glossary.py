"""Learning a wiki's own vocabulary, from "中文（English）" and from a page beside its translation.

Each page keeps the pairs that it teaches, so an edit relearns only that page, and a caller gets no
pair from a page that it may not see. Some pairs are wrong. A search trusts those that most pages
agree on.

A page and its original give short titles and headings, and words that keep meeting in paragraphs
that translate each other; only their titles, if their outlines differ.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, compress, pairwise, takewhile
from operator import itemgetter

from ...analyzers.analyzer import Analyzer, Terms
from ...analyzers.compact import STOP_TERMS
from ...analyzers.english import stem
from ...analyzers.folding import HAN_RUN, fold_han, is_han
from ...analyzers.language import is_chinese
from ...analyzers.lexicon.word_lists import COMMON_WORDS, STOP_WORDS
from ...analyzers.patterns import lazy_regex
from ...schemas.passages import CODE
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import PageDetail, Record

# A Chinese term and an English one.
Pair = tuple[str, str]

# Brackets with something other than ASCII before them or in them, which passes over most code.
_BRACKETS = lazy_regex(
    r"[（(](?:(?<=[^\x00-\x7f].)|(?<=[^\x00-\x7f]\s.)|(?= *+[^\x00-\x7f]))"
    r"([^\n（）(),，]{2,40}+)(?:[,，][^\n（）()]{1,30}+)?[)）]"
)
_ENGLISH = lazy_regex(r"[A-Za-z]+(?:[ -][A-Za-z]+){0,3}")
_AT_A_TERMS_END = lazy_regex("[”」』]? ?$")
_ENGLISH_BEFORE = lazy_regex(r"(?:^|[^A-Za-z -] ?)([A-Za-z]+(?:[ -][A-Za-z]+){0,3}) ?$")
_WORD = lazy_regex(r"[a-z]{2,}")
_LOOK_BACK_CHARS = 50
_MAX_TERM_WORDS = 3
_MAX_TERM_CHARS = 10
# Two terms are a pair if they share this many aligned blocks, and about this share of them (Dice).
_SHARED_BLOCKS = 3
_DICE = 0.65
# A term that is this many times as frequent as another cannot reach that share with it.
_COUNT_RATIO = 2 / _DICE - 0.999
_MAX_BLOCKS = 200
_RECENT_PAGES = 4


class Page(NamedTuple):
    """A record, and the terms of its body."""

    record: Record
    terms: Terms


class Learner:
    """Finds the pairs that pages teach."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        # By the texts of a page and its original, since copies are read one after another.
        self._recent: dict[object, list[tuple[str, str, str]]] = {}

    def learn(self, page: Page, original: Page | None) -> None:
        """Note in a freshly parsed page the pairs that it teaches, alone or with its original.

        Each is stored as the Chinese, the English, and where it was found: `page`, or `twin`
        for a comparison with the original.
        """
        record, detail = page.record, page.record.detail
        if not isinstance(detail, PageDetail) or record.body.isascii():
            return
        if not (original and is_chinese(record.lang) and _is_english_file(original.record)):
            original = None
        key = _content(record), original and _content(original.record)
        if (learned := self._recent.get(key)) is None:
            if len(self._recent) >= _RECENT_PAGES:
                del self._recent[next(iter(self._recent))]
            learned = self._recent[key] = _taught_by(page, original, self._analyzer)
        if learned or original:
            path = original.record.path if original else ""
            record.detail = detail._replace(learned=list(map(list, learned)), original_page=path)


def _content(page: Record) -> tuple[object, ...]:
    """Return all of a page that learning looks at."""
    return page.title, *page.aliases, page.body, page.passages.packed, *page.sections


def _is_english_file(page: Record) -> bool:
    # A policy is asked about an original's own path only, so a symlink must not be one.
    return page.lang == "en" and not page.target


def _taught_by(page: Page, original: Page | None, analyzer: Analyzer) -> list[tuple[str, str, str]]:
    learned = [(*pair, "page") for pair in dict.fromkeys(_in_brackets(page.record, analyzer))]
    if original is None:
        return learned
    ours, theirs = page.record, original.record
    names = [(ours.title, theirs.title)]
    outlines_agree = [s.level for s in ours.sections] == [s.level for s in theirs.sections]
    if outlines_agree:
        names += [(a.name, b.name) for a, b in zip(ours.sections, theirs.sections, strict=True)]
    pairs = list(_from_names(names, analyzer))
    if outlines_agree:
        pairs += _from_prose(page, original)
    return learned + [(*pair, "twin") for pair in dict.fromkeys(pairs)]


def _in_brackets(page: Record, analyzer: Analyzer) -> Iterator[Pair]:
    """Find the terms that are followed by their translation in brackets."""
    text = "\n".join([page.title, *page.aliases, page.body])
    for found in _BRACKETS.finditer(text):
        inside = found[1].strip()
        before = text[max(found.start() - _LOOK_BACK_CHARS, 0) : found.start()]
        if not before.isascii() and _ENGLISH.fullmatch(inside) and (run := _han_at_end(before)):
            size = len(inside) if inside.isupper() else len(re.split("[ -]", inside))
            if term := _last_words(fold_han(run), size, analyzer):
                yield term, inside if inside.isupper() else inside.lower()
        elif _is_a_chinese_term(inside) and (english := _ENGLISH_BEFORE.search(before)):
            words = analyzer.segment(fold_han(inside))
            if len(words) <= english[1].count(" ") + 2 and STOP_WORDS.isdisjoint(words):
                yield "".join(words), english[1].lower()


def _is_a_chinese_term(text: str) -> bool:
    return 2 <= len(text) <= _MAX_TERM_CHARS and bool(HAN_RUN.fullmatch(text))


def _han_at_end(text: str) -> str:
    """Return the Han run that a text ends in, perhaps before a closing quote and a space."""
    *pieces, rest = HAN_RUN.split(text)
    return pieces[-1] if pieces and _AT_A_TERMS_END.match(rest) else ""


def _last_words(run: str, size: int, analyzer: Analyzer) -> str:
    """Take from the end of a Han run about as much as `size` English words say."""
    words = list(takewhile(lambda w: w not in STOP_WORDS, reversed(analyzer.segment(run))))
    if len(words) > size + 1:
        words = words[: size + (len(words[0]) == 1)]
    elif len(words) > size and words[-1] in COMMON_WORDS:
        words.pop()  # the verb of 使用云枢
    term = "".join(reversed(words))
    return term if _is_a_chinese_term(term) else ""


def _from_names(names: list[Pair], analyzer: Analyzer) -> Iterator[Pair]:
    """Pair short titles and headings: whole and, if they have as many words, word by word."""
    for ours, theirs in dict.fromkeys(names):
        if ours.isascii():
            continue
        terms = analyzer.terms(ours).in_order.split()
        han = [term for term in terms if is_han(term) and term not in STOP_WORDS]
        # What the Chinese leaves in English needs no translation.
        words = _WORD.findall(theirs.lower())
        words = [word for word in words if word not in STOP_WORDS and stem(word) not in terms]
        whole, phrase = "".join(han), " ".join(words)
        if not (0 < len(words) <= _MAX_TERM_WORDS and 0 < len(han) <= len(words) + 1):
            continue
        if whole[1:] and whole in "".join(terms) and phrase in theirs.lower().replace("-", " "):
            yield whole, phrase
        in_order = (
            len(terms) - len(han) == sum(not is_han(t) for t in terms) and " of " not in theirs
        )
        if len(han) == len(words) > 1 and in_order:
            yield from (pair for pair in zip(han, words, strict=True) if pair[0][1:])


def _from_prose(chinese: Page, english: Page) -> list[Pair]:
    """Pair the terms that keep occurring in blocks that translate each other, best first."""
    aligned: list[tuple[str, str]] = []
    for ours, theirs in zip(_blocks(chinese), _blocks(english), strict=True):
        if len(ours) == len(theirs):
            aligned += zip(ours, theirs, strict=True)
        else:
            aligned.append(("".join(ours), "".join(theirs)))
        if len(aligned) >= _MAX_BLOCKS:
            break
    if len(aligned) < _SHARED_BLOCKS:
        return []
    our_blocks = [text.split() for text, _ in aligned[:_MAX_BLOCKS]]
    their_blocks = [
        set(text.split()).difference(words)
        for (_, text), words in zip(aligned, our_blocks, strict=False)
    ]
    if not (theirs_often := _frequent(their_blocks, _WORD.fullmatch)):
        return []
    counts = [count for _, _, count in theirs_often]
    scored = [
        (-dice, -len(term), term, other)
        for term, bits, count in _frequent(list(map(_with_joined, our_blocks)), _is_a_chinese_term)
        for other, other_bits, other_count in theirs_often[
            bisect_left(counts, count / _COUNT_RATIO) : bisect_right(counts, count * _COUNT_RATIO)
        ]
        if (shared := (bits & other_bits).bit_count()) >= _SHARED_BLOCKS
        and (dice := 2 * shared / (count + other_count)) >= _DICE
    ]
    pairs = list(_one_to_one(sorted(scored)))
    # Each stem is shown as its shortest spelling on the page.
    starts = tuple(other[: max(len(other) - 2, 1)] for _, other in pairs)
    tokens = set(english.terms.signal_tokens) if pairs else ()
    words = sorted(word for word in tokens if word.startswith(starts))
    spelling = {stem(word): word for word in sorted(words, key=len, reverse=True)}
    return [(term, spelling[other]) for term, other in pairs if other in spelling]


def _blocks(page: Page) -> Iterator[list[str]]:
    """For each section, list the terms of each paragraph, item or row. Code is left out."""
    record = page.record
    terms, lines = page.terms.words.split("\n"), record.body.split("\n")
    for first, last in record.passages.ranges_of(CODE):
        terms[first - 1 : last] = [""] * len(terms[first - 1 : last])
    for first, end in pairwise([1, *[section.line for section in record.sections], len(lines) + 1]):
        blocks, block = [], ""
        for number in compress(range(first - 1, end - 1), lines[first - 1 : end - 1]):
            block += terms[number]
            if block and lines[number][-1:] == " ":  # a block's end
                blocks.append(block)
                block = ""
        yield [*blocks, block] if block else blocks


def _with_joined(words: list[str]) -> set[str]:
    """Add the terms that jieba leaves as a word and a lone character: 微/服务, 观测/性."""
    joined = [
        a + b
        for a, b in pairwise(words)
        if len(a) + len(b) <= 3 and a not in STOP_WORDS and b not in STOP_WORDS
    ]
    return {*words, *joined}


def _frequent(
    blocks: list[set[str]], is_a_term: Callable[[str], object]
) -> list[tuple[str, int, int]]:
    """List the terms that enough blocks have, rarest first: a bit for each block, and a count."""
    counts = Counter(chain.from_iterable(blocks))
    often = [term for term, count in counts.items() if count >= _SHARED_BLOCKS]
    terms = set(filter(is_a_term, often)) - STOP_TERMS
    bits = dict.fromkeys(terms, 0)
    for number, block in enumerate(blocks if terms else ()):
        for term in block & terms:
            bits[term] |= 1 << number
    return sorted([(term, bits[term], counts[term]) for term in terms], key=itemgetter(2))


def _one_to_one(scored: list[tuple[float, int, str, str]]) -> Iterator[Pair]:
    """Link each term once, the surest pairs first. A term with two equal partners gets neither."""
    taken: set[str] = set()
    for at, (dice, _, term, other) in enumerate(scored):
        if term in taken or other in taken:
            continue
        tied = scored[at + 1 : bisect_right(scored, dice, key=itemgetter(0))]
        rivals = [(t, o) for _, _, t, o in tied if t not in taken and o not in taken]
        taken |= {term, other}
        if not any((t == term) or (o == other and t not in term) for t, o in rivals):
            yield term, other
