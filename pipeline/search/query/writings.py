"""Matching a query's addresses, tags, dates and numbers however a record writes them.

A stretch of the query changes only if some record has it in another way than it was typed, so
other queries rank as they would without this. It is imported only for a query that may have one.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....analyzers.analyzer import Analyzer
from ....analyzers.folding import HAN_RUN, close_up_han, fold_keeping_case
from ....analyzers.signals import structured_signal
from ....schemas import fields
from ....schemas.query import Node, OneOf, Prefix, Term, all_of, sequence
from .parse import set_parts
from .plan import Form, QueryPlan, Word
from .statistics import Statistics

_MAX_STRETCHES = 8
_MAX_LISTED_TERMS = 8
# The words of `netty/netty` may stand in a row by chance.
_SAME_WORDS_TRUST = 0.4
_TAG = re.compile(r"(?<!\S)#(?:([^#\s][^#]*+(?<! ))#(?!\w)|([^\s#,;?!。、]++))")


class _Stretch(NamedTuple):
    """Some words of the query, and the forms that are proposed for them together."""

    words: list[Word]
    typed: list[Form]
    others: list[Form]
    is_one_word: bool


def add_other_writings(plan: QueryPlan, analyzer: Analyzer, statistics: Statistics) -> None:
    """Give the plan's words those forms. The words of a date or an address become one word."""
    stretches = _Finder(plan, analyzer, statistics).stretches()
    forms = [form for each in stretches for form in each.others]
    for form, count in zip(forms, statistics.count(form.node for form in forms), strict=True):
        form.frequency = count
    for words, typed, others, is_one_word in stretches:
        found = sorted(
            (f for f in others if f.frequency), key=lambda f: (not f.marks, -f.frequency)
        )
        for form in filter(lambda form: form.marks, found):
            form.holders = frozenset(
                statistics.reader.keys(all_of([form.node, statistics.visible]))
            )
            plan.phrases = [p for p in plan.phrases if p.strip().lower() != form.text]
        if found and is_one_word:
            _merge(plan, words, typed + found)
        else:
            for word in words:
                word.forms += found


def _merge(plan: QueryPlan, words: list[Word], forms: list[Form]) -> None:
    # No lexicon has such a key.
    whole = Word(forms[0].text, f"={forms[0].text}", forms)
    for word in words:
        word.parts = []
    # A page with only the words of an address has nothing of it.
    set_parts(whole, [] if any(form.marks for form in forms) else words)
    at = plan.sequence.index(words[0])
    plan.sequence[at : at + len(words)] = [whole]


class _Finder:
    """Finds the stretches of one query. Each word is in one at most."""

    def __init__(self, plan: QueryPlan, analyzer: Analyzer, statistics: Statistics) -> None:
        self._plan, self._analyzer, self._statistics = plan, analyzer, statistics
        self._text = close_up_han(fold_keeping_case(plan.text)).lower()
        # Where each word that is not yet taken starts and ends.
        self._free: dict[Word, tuple[int, int]] = {}
        end = 0
        for word in plan.sequence:
            if (start := self._text.find(word.text.lower(), end)) >= 0:
                self._free[word] = start, (end := start + len(word.text))

    def stretches(self) -> list[_Stretch]:
        """List them, with forms that are yet to be counted."""
        return [*self._addresses(), *self._tags(), *self._numbers()]

    def _words_in(self, span: tuple[int, int]) -> list[Word]:
        return [w for w, (start, end) in self._free.items() if span[0] <= start and end <= span[1]]

    def _take(self, span: tuple[int, int]) -> list[Word]:
        """Take the words of a span, unless an earlier stretch has some of them."""
        words, order = self._words_in(span), self._plan.sequence
        if not words or order[(at := order.index(words[0])) : at + len(words)] != words:
            return []
        for word in words:
            del self._free[word]
        return words

    def _addresses(self) -> Iterator[_Stretch]:
        if "/" not in self._text and "." not in self._text:
            return
        from .addresses import addresses_in

        # Folding would change a URL that has accents or Traditional characters.
        as_typed = self._plan.text.lower()
        text = as_typed if len(as_typed) == len(self._text) and "://" in as_typed else self._text
        found = list(addresses_in(text))[:_MAX_STRETCHES]
        prefixes = [Prefix(fields.URL, start) for address in found for start in address.starts]
        listings = iter(self._statistics.terms(prefixes))
        for address in found:
            keys = [key for _ in address.starts for key in next(listings) if address.is_in(key)]
            # `CI/CD` and `03/05` have the shape of a repository, and are left to other rules.
            if (keys or "." in address.text) and (words := self._take(address.span)):
                typed = self._text[slice(*address.span)]
                marks = [key.removeprefix("arxiv:").removeprefix("doi:") for key in keys]
                by_url = self._form_for(typed, OneOf(fields.URL, tuple(keys)), marks, address.text)
                written = self._forms(address.texts)
                for form in written if keys and not address.is_an_id else ():
                    form.origin, form.trust = "its words", _SAME_WORDS_TRUST
                forms = [by_url] * bool(keys) + written
                # The analyzer finds an arXiv id in `2403.09876v2`, as it does a version.
                forms += [Form(address.text, (address.text,))] * address.is_an_id
                yield _Stretch(words, [], forms, is_one_word=bool(words[1:]))

    def _tags(self) -> Iterator[_Stretch]:
        for found in list(_TAG.finditer(self._text))[:_MAX_STRETCHES]:
            tag = found[1] or found[2]
            if not tag.isdigit() and (words := self._take(found.span())):
                node = Term(fields.STRUCTURED, structured_signal("tag", tag))
                yield _Stretch(words, [], [self._form_for(found[0], node, [f"#{tag}"], tag)], True)

    def _numbers(self) -> Iterator[_Stretch]:
        if not self._free:
            return
        from .numbers import number_writings

        for span, texts, is_one_word, start in list(number_writings(self._text))[:_MAX_STRETCHES]:
            text = self._text[slice(*span)]
            is_quoted = any(text in phrase.lower() for phrase in self._plan.phrases)
            if not is_quoted and (words := self._take(span)):
                typed = self._forms([text])
                others = self._forms(texts) + (self._with_times(start) if start else [])
                others = [form for form in others if form.terms != typed[0].terms]
                yield _Stretch(words, typed, others, is_one_word and bool(words[1:]))

    def _with_times(self, day: str) -> list[Form]:
        """Make a form of each term that is a day's digits, alone or with a time after them."""
        (listed,) = self._statistics.terms([Prefix(fields.WORDS, day)])
        terms = [term for term in listed if re.fullmatch(r"\d{8}(?:t\d+z?|\d{4}|\d{6})?", term)]
        return [Form(term, (term,)) for term in terms[:_MAX_LISTED_TERMS]]

    def _forms(self, texts: list[str]) -> list[Form]:
        """Make the form of each text, as the analyzer would index it."""
        forms = []
        for text in dict.fromkeys(texts):
            terms = self._analyzer.terms(text)
            if HAN_RUN.fullmatch(text):
                forms.append(Form(text, (text,)))
            elif in_order := terms.in_order.split():
                forms.append(form := Form(text, tuple(terms.words.split())))
                if form.terms[1:]:
                    form.node = sequence(fields.WORDS, in_order)
        return forms

    def _form_for(self, text: str, node: Node, marks: list[str], words: str) -> Form:
        """Make a form that the engine finds by a key. Its terms only serve to highlight it."""
        form = Form(text, (f"={text}", *self._analyzer.terms(words).in_order.split()))
        form.node, form.marks = node, tuple(marks)
        return form
