"""Giving query words their other forms: regional words, glossary terms and translations."""

from collections import defaultdict
from functools import lru_cache

from ...analyzers import english, lexicon
from ...analyzers.analyzer import Analyzer
from ...analyzers.folding import is_han
from ...analyzers.glossary import equivalents, parse_glossary, term_key
from ...analyzers.lexicon import Equivalent
from ...analyzers.word_lists import STOP_WORDS
from ...schemas.errors import ConfigError, InputError
from ...schemas.settings import Settings
from ..configuration import read_bytes
from ..sources.encoding import decode
from .plan import Form, Plan, Word, as_part, plain_word
from .statistics import Statistics
from .tuning import TUNING

Glossary = dict[str, list[Equivalent]]
_MAX_TERM_WORDS = 5
_USER = "glossary"


def load_glossary(settings: Settings) -> tuple[Glossary, list[str]]:
    """The user's glossary as it is now, and what is wrong with it. Lookups go on without it."""
    if not settings.glossary:
        return {}, []
    path = settings.resolve(settings.glossary)
    try:
        glossary, bad_lines = _parse(read_bytes(path))
    except ConfigError as error:
        return {}, [str(error)]
    except InputError as error:
        return {}, [f"{path}: {error}."]
    return glossary, [f"{path}: line {n} was skipped; write `term = term`." for n in bad_lines[:3]]


@lru_cache(maxsize=4)
def _parse(content: bytes) -> tuple[Glossary, list[int]]:
    groups, bad_lines = parse_glossary(decode(content))
    glossary: Glossary = defaultdict(list)
    for key, term in equivalents(groups):
        glossary[key].append(Equivalent(_USER, 1.0, term))
    return dict(glossary), bad_lines


_key_of = lru_cache(maxsize=50_000)(term_key)


class Expander:
    def __init__(
        self, analyzer: Analyzer, statistics: Statistics, glossary: Glossary, translate: bool
    ) -> None:
        self._analyzer, self._statistics = analyzer, statistics
        self._glossary, self._translate = glossary, translate

    def expand(self, plan: Plan) -> None:
        plan.sequence = self._rejoined(plan.sequence)
        words = plan.sequence
        for start in range(len(words)):
            for span, key in _spans(words, start):
                if not all(word.stop for word in span) or key in self._glossary:
                    span[0].stop &= len(span) > 1
                    forms = self._forms(key)
                    for word in span:
                        word.forms += forms
        for word in words:
            if not word.stop:
                self._expand_parts(word)
                _keep_best(word)

    def _equivalents(self, key: str) -> list[Equivalent]:
        return self._glossary.get(key, []) + lexicon.equivalents_of(key)

    def _rejoined(self, words: list[Word]) -> list[Word]:
        """Put a known term back together where jieba left a lone character: 记忆/体, 限/流."""
        rejoined, start = [], 0
        while start < len(words):
            word, taken = words[start], 1
            for span, key in _spans(words, start)[1:]:
                if all(w.han for w in span) and any(len(w.key) == 1 for w in span):
                    origins = {found.origin for found in self._equivalents(key)}
                    if origins - {"cc-cedict"} or (origins and not any(w.stop for w in span)):
                        word, taken = plain_word(key, key), len(span)
                        word.joined = span[0].joined
                        word.parts = [
                            as_part(plain_word(w.key, w.key), word) for w in span if len(w.key) > 1
                        ]
            rejoined.append(word)
            start += taken
        return rejoined

    def _expand_parts(self, word: Word) -> None:
        if not word.han:
            word.forms += [
                form for stem in english.base_forms(word.text) for form in self._forms(stem, True)
            ]
        elif not word.parts and len(word.key) > 2 and not any(not form.han for form in word.forms):
            word.parts = [
                as_part(plain_word(part, part), word) for part in self._known_parts(word.key)
            ]
        for part in word.parts:
            part.forms += self._forms(part.key)
            _keep_best(part)

    def _known_parts(self, word: str) -> list[str]:
        """The dictionary's words inside a compound that has no translation, longest first."""
        parts, at = [], 0
        while at < len(word) - 1:
            ends = range(min(len(word) - (at == 0), at + 6), at + 1, -1)
            end = next((end for end in ends if self._equivalents(word[at:end])), at + 1)
            if end - at > 1 and word[at:end] not in STOP_WORDS:
                parts.append(word[at:end])
            at = end
        return parts

    def _forms(self, key: str, only_across: bool = False) -> list[Form]:
        """Only those that occur in the index."""
        forms = []
        for origin, trust, term in self._equivalents(key):
            other = _key_of(term)
            across = is_han(other) != is_han(key)
            if (not self._translate and origin != "regional") or (only_across and not across):
                continue
            if is_han(other) and not self._statistics.with_han:
                continue
            terms = tuple(other.split())
            if len(terms) > 1 and not other.isascii():
                terms = tuple(self._analyzer.terms(term).in_order.split())
            form = Form(term, terms, origin, trust * _trust_in(origin, across))
            if term not in STOP_WORDS and self._statistics.frequency(form):
                forms.append(form)
        return forms


def _trust_in(origin: str, across: bool) -> float:
    if origin == _USER:
        return TUNING.user if across else TUNING.user_synonym
    if origin == "built-in":
        return TUNING.builtin if across else TUNING.synonym
    return TUNING.regional if origin == "regional" else TUNING.cedict


def _spans(words: list[Word], start: int) -> list[tuple[list[Word], str]]:
    """The runs of words from `start` that might be a term, each with its lexicon key."""
    spans, key = [([words[start]], words[start].key)], words[start].key
    for end in range(start + 1, min(start + _MAX_TERM_WORDS, len(words))):
        if not words[end].joined:
            break
        key += ("" if words[end - 1].han and words[end].han else " ") + words[end].key
        spans.append((words[start : end + 1], key))
    return spans


def _keep_best(word: Word) -> None:
    distinct: dict[tuple[str, ...], Form] = {}
    for form in sorted(word.forms, key=lambda form: -form.trust):
        distinct.setdefault(form.terms, form)
    word.forms = list(distinct.values())[: TUNING.forms]
