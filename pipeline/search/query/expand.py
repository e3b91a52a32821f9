"""Giving query words their other forms: translations, regional words, compounds, related stems.

Forms are first proposed, and then counted in one batch. Those that no record has are dropped.
"""

from collections.abc import Iterator
from itertools import pairwise
from os.path import commonprefix

from ....analyzers import english
from ....analyzers.analyzer import Analyzer
from ....analyzers.chinese import bigrams
from ....analyzers.folding import is_han
from ....analyzers.lexicon.glossary import term_key
from ....analyzers.lexicon.store import CEDICT, FAR_FETCHED, Equivalent, equivalents_of
from ....analyzers.lexicon.word_lists import STOP_WORDS
from ....schemas import fields
from ....schemas.query import Prefix, Term
from ..parameters import Parameters
from .glossaries import LEARNED, OWNERS, Glossary, learned_equivalents, learned_prefix
from .parse import known_parts, plain_word, set_parts
from .plan import COMPOUND, LITERAL, RELATED, Form, QueryPlan, Word
from .statistics import Statistics

# Up to this many words, a query may be a name, and its spelling matters.
SHORT_QUERY_WORDS = 8
_MAX_WORDS = 256
# Stop words and lone characters included.
_MAX_WORDS_READ = 4 * _MAX_WORDS
_MAX_TERM_WORDS = 5
# A large corpus has the first few equivalents of a term. A small one may have only a rare one.
_PROPOSED_PER_TERM, _PROPOSED_IN_A_QUESTION = 16, 10
_ALL_PROPOSED_UP_TO_RECORDS = 3_000
_SHARED_LETTERS = 4
_RELATED_STEMS = 4
_MAX_COMPOUND_LETTERS = 24
# These end compounds, though they may be stop words: `log in`, `sign up`.
_PARTICLES = ("in", "on", "up", "out", "off", "over", "down")

# A query has one of these if `writings` has anything to do.
_ADDRESS_AND_NUMBER_CHARS = frozenset(
    "/#＃0123456789０１２３４５６７８９第月二两兩三四五六七八九十万萬亿億"
)
_NUMBER_WORDS = {
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "ii", "iii", "iv", "vi", "vii", "viii", "ix"),
}

# Words in a row that might be a term, with their lexicon key.
Span = tuple[list[Word], str]


class Expander:
    """Completes query plans, in two calls to the engine at most."""

    def __init__(
        self,
        analyzer: Analyzer,
        statistics: Statistics,
        parameters: Parameters,
        glossary: Glossary,
        translate: bool,
    ) -> None:
        self._analyzer, self._statistics, self._parameters = analyzer, statistics, parameters
        self._glossary, self._translate = glossary, translate
        self._learned: Glossary = {}
        self._proposed: int | None = None
        p = parameters
        # The trust in each origin: in the word's own language, and in the other one.
        self._trust = {
            OWNERS: (p.glossary * (1 + p.synonym) / 2, p.glossary),
            "built-in": (p.built_in * p.synonym, p.built_in),
            LEARNED: (0.0, p.learned),
            CEDICT: (0.0, p.dictionary),
            "regional": (p.regional, p.regional),
        }

    def expand(self, plan: QueryPlan) -> None:
        """Give each word of the plan the other forms that the caller's records have."""
        plan.sequence = plan.sequence[:_MAX_WORDS_READ]
        if self._statistics.records > _ALL_PROPOSED_UP_TO_RECORDS:
            self._proposed = _PROPOSED_IN_A_QUESTION if plan.is_question else _PROPOSED_PER_TERM
        if _may_have_other_writings(plan):
            from .writings import add_other_writings

            add_other_writings(plan, self._analyzer, self._statistics)
        words = plan.sequence = self._rejoined(plan.sequence)
        spans = [span for start in range(len(words)) for span in _spans(words, start)]
        spans = [(s, key) for s, key in spans if key in self._glossary or not _all_stop(s)]
        stems = self._read_dictionaries(plan, [key for _, key in spans])
        whole_query: list[Form] = []
        for span, key in spans:
            span[0].stop &= len(span) > 1
            forms = self._forms(key)
            whole_query += forms if len(span) == len(words) > 1 else []
            for word in span:
                word.forms += forms
        for word in words:
            if not word.stop:
                self._expand_parts(word)
                near = stems.get(word.key, {})
                word.forms += self._respelt(word) + self._related(word, near)
                for form in word.forms if near else ():
                    if isinstance(form.node, Term) and form.node.field is fields.WORDS:
                        form.frequency = near.get(form.node.text, form.frequency)
        if sum(not word.stop for word in words) <= SHORT_QUERY_WORDS:
            _add_compounds(words)
        count_forms(plan, self._statistics, self._parameters)
        if words:
            self._add_completions(words[-1], stems.get(words[-1].key, {}))
        plan.is_one_term = any(form.frequency for form in whole_query)

    def _read_dictionaries(self, plan: QueryPlan, keys: list[str]) -> dict[str, dict[str, int]]:
        """List the index's learned terms, link texts and names. Return the stems near each word."""
        keys = [key for key in keys if self._translate and key not in self._glossary]
        words = [word.key for word in plan.sequence if not word.stop]
        latin = [k for k in words if len(k) >= _SHARED_LETTERS and k.isascii() and k.isalpha()]
        prefixes = list(map(learned_prefix, keys))
        prefixes += [Prefix(fields.WORDS, key[: _SHARED_LETTERS + 1]) for key in latin]
        links = Prefix(fields.LINK_TEXT, plan.name + fields.SEPARATOR)
        names = [Prefix(fields.EXACT, plan.name)] if len(plan.sequence) > 1 and words else []
        *listings, linked = self._statistics.terms([*prefixes, *names, links])
        plan.linked = {term[len(links.start) :]: count for term, count in linked.items()}
        plan.longer_names = [key for key in listings.pop() if key != plan.name] if names else []
        found = zip(keys, listings, strict=False)
        self._learned = {
            key: learned_equivalents(terms, self._glossary) for key, terms in found if terms
        }
        return dict(zip(latin, listings[len(keys) :], strict=True))

    def _equivalents(self, key: str) -> list[Equivalent]:
        return [*self._glossary.get(key, ()), *self._learned.get(key, ()), *equivalents_of(key)]

    def _rejoined(self, words: list[Word]) -> list[Word]:
        """Put a known term back together where jieba left a lone character: 记忆/体, 限/流."""
        rejoined, start = [], 0
        while start < len(words):
            word, taken = words[start], 1
            for span, key in _spans(words, start)[1:] if word.han else ():
                if all(w.han for w in span) and any(len(w.key) == 1 for w in span):
                    origins = {found.origin for found in self._equivalents(key)}
                    if origins - {CEDICT} or (origins and not any(w.stop for w in span)):
                        word, taken = plain_word(key, key), len(span)
                        word.joined = span[0].joined
                        set_parts(word, [plain_word(w.key, w.key) for w in span if w.key[1:]])
            rejoined.append(word)
            start += taken
        return rejoined

    def _expand_parts(self, word: Word) -> None:
        """Translate an irregular word by its base form, and a compound by its parts."""
        if not word.han:
            for stem in english.base_forms(word.text):
                word.forms += [form for form in self._forms(stem) if form.han]
        elif not word.parts and len(word.key) > 1:
            parts = known_parts(word.key, self._equivalents)
            is_known = bool(self._equivalents(word.key))
            if not is_known and STOP_WORDS.issuperset(parts):
                word.stop = True  # jieba glued function words together: 是从, 并在
                return
            # The characters of a dictionary word, or of a name, do not add up to its meaning.
            shortest = 2 if is_known or len(parts) > 2 else 1
            set_parts(word, [plain_word(part, part) for part in parts if len(part) >= shortest])
        for part in word.parts:
            part.forms += self._forms(part.key)

    def _respelt(self, word: Word) -> list[Form]:
        """Propose `optimize` for `optimise`, and `colour` for `color`."""
        spellings, trust = english.other_spellings(word.text), self._parameters.regional
        return [Form(text, (english.stem(text),), "regional", trust) for text in spellings]

    def _related(self, word: Word, stems: dict[str, int]) -> list[Form]:
        """Propose the stems that the stemmer leaves apart from the word's: rent and rental."""
        if not (word.key.isascii() and word.key.isalpha() and len(word.key) >= _SHARED_LETTERS):
            return []
        related = [s for s in (*stems, word.key[:_SHARED_LETTERS]) if _are_related(word.key, s)]
        related.sort(key=lambda stem: -stems.get(stem, 0))
        trust = self._parameters.related_stem
        return [Form(stem, (stem,), RELATED, trust) for stem in related[:_RELATED_STEMS]]

    def _add_completions(self, word: Word, stems: dict[str, int]) -> None:
        """Let `kubesp` be the start of `kubespray` too, where it was found only as `kube sp`."""
        found = [form for form in word.forms if form.frequency and form.origin != RELATED]
        if found and all(form.origin == COMPOUND and form.terms[1:] for form in found):
            longer = [stem for stem in stems if stem.startswith(word.key)]
            for stem in sorted(longer, key=lambda stem: -stems[stem])[:_RELATED_STEMS]:
                word.forms = [form for form in word.forms if form.terms != (stem,)]
                word.forms.append(Form(stem, (stem,), "completion", self._parameters.regional))
                word.forms[-1].frequency = stems[stem]

    def _forms(self, key: str) -> list[Form]:
        """Propose a form for each equivalent of a term."""
        forms: list[Form] = []
        if key.isdigit():
            return forms
        han, any_han = is_han(key), self._statistics.with_han
        for origin, trust, term in self._equivalents(key)[: self._proposed]:
            if not (self._translate or origin == "regional") or term in STOP_WORDS:
                continue
            other = term_key(term)
            is_far_fetched = origin == CEDICT and trust <= FAR_FETCHED
            trust *= self._trust[origin][is_han(other) != han]
            if not trust or not other or (is_han(other) and not any_han):
                continue
            terms = tuple(other.split())
            if len(terms) > 1 and not other.isascii():
                terms = tuple(self._analyzer.terms(term).in_order.split())
            forms.append(Form(term, terms, origin, trust, is_far_fetched))
            if han and origin == CEDICT and not is_far_fetched:
                irregular = english.inflections(term)
                forms += [Form(text, (english.stem(text),), origin, trust) for text in irregular]
        return forms


def count_forms(plan: QueryPlan, statistics: Statistics, parameters: Parameters) -> None:
    """Count new forms and Han grams, keep the best forms that occur, and list the plan's words."""
    whole = [word for word in plan.sequence if not word.stop][:_MAX_WORDS]
    words = whole + [part for word in whole for part in word.parts]
    forms = [form for word in words for form in word.forms if not form.frequency]
    grams = [g for run in plan.runs for g in (*bigrams(run), *run) if g not in STOP_WORDS]
    nodes = [form.node for form in forms] + [Term(fields.GRAMS, gram) for gram in grams]
    counts = statistics.count(nodes)
    plan.grams = dict(zip(grams, counts[len(forms) :], strict=True))
    for form, count in zip(forms, counts, strict=False):
        form.frequency = count

    for word in whole:
        # The parts of a Han word are only there to translate it.
        if word.han and any(f.frequency and not f.han and f.trust > 0.5 for f in word.forms):
            word.parts = []
    distinct: dict[str, Word] = {}
    for word in whole + [part for each in whole for part in each.parts]:
        first = distinct.setdefault(word.key, word)
        if first is not word and not word.part_of:
            first.forms += word.forms
            first.repeats += 1
    plan.words = list(distinct.values())[:_MAX_WORDS]
    limit = parameters.forms_per_word
    most = parameters.forms_per_word_of_a_question if plan.is_question else limit
    for word in plan.words:
        best: dict[tuple[str, ...], Form] = {}
        for form in sorted(word.forms, key=lambda form: (form.origin != LITERAL, -form.trust)):
            if form.frequency or form.origin == LITERAL:
                best.setdefault(form.terms, form)
        kept = list(best.values())[:limit]
        word.forms = kept[:most] + [form for form in kept[most:] if form.origin == LITERAL]


def _may_have_other_writings(plan: QueryPlan) -> bool:
    """Tell quickly whether a query may have an address, a tag, a date or a number."""
    if not _ADDRESS_AND_NUMBER_CHARS.isdisjoint(plan.text):
        return True
    return any(word.text.lower() in _NUMBER_WORDS for word in plan.sequence[1:])


def _all_stop(words: list[Word]) -> bool:
    return all(word.stop for word in words)


def _spans(words: list[Word], start: int) -> list[Span]:
    """List the runs of words from `start` that might be a term, the shortest first."""
    spans, key = [([words[start]], words[start].key)], words[start].key
    for end in range(start + 1, min(start + _MAX_TERM_WORDS, len(words))):
        if not words[end].joined:
            break
        key += ("" if words[end - 1].han and words[end].han else " ") + words[end].key
        spans.append((words[start : end + 1], key))
    return spans


def _are_related(stem: str, other: str) -> bool:
    if len(other) * 0.6 >= len(stem) or other == stem or not other.isalpha():
        return False
    shared = len(commonprefix((stem, other)))
    shorter, longer = sorted([len(stem), len(other)])
    return shared >= shorter - (shared > _SHARED_LETTERS) and shared > longer * 0.6


def _add_compounds(words: list[Word]) -> None:
    """Propose `runbook` for `run book`, and `kv cache` for `kvcache`."""
    for word in words:
        if _is_plain(word):
            word.forms += _open_forms(word.text.lower())
    for first, second in pairwise(words):
        if second.joined and _is_plain(first) and (_is_plain(second) or second.key in _PARTICLES):
            closed = (first.text + second.text).lower()
            form = Form(closed, (english.stem(closed),), COMPOUND)
            first.forms.append(form)
            second.forms.append(form)


def _is_plain(word: Word) -> bool:
    text = word.text
    return not word.stop and text.isascii() and text.isalnum() and len(text) < _MAX_COMPOUND_LETTERS


def _open_forms(text: str) -> Iterator[Form]:
    for at in range(2, len(text) - 1) if len(text) > 4 and not text.isdigit() else ():
        left, right = text[:at], text[at:]
        yield Form(f"{left} {right}", (english.stem(left), english.stem(right)), COMPOUND)
