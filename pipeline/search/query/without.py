"""The filter `without`: a word is left out in every form that a search finds untranslated."""

from collections.abc import Iterator
from itertools import islice, takewhile

from ....analyzers.analyzer import Analyzer
from ....analyzers.folding import close_up_han, fold_keeping_case
from ....schemas.query import Node, any_of
from ..parameters import Parameters
from .expand import SHORT_QUERY_WORDS, Expander
from .parse import parse_query
from .phrases import phrase_node
from .plan import LITERAL, RELATED, Form, Word
from .statistics import Statistics

_MAX_WORDINGS = 64


def any_form_node(
    text: str, analyzer: Analyzer, statistics: Statistics, parameters: Parameters
) -> Node:
    """Match the records that have a word, or several words in a row, in any of their forms."""
    plan, nodes = parse_query(text, analyzer), [phrase_node(fold_keeping_case(text))]
    if 0 < len(plan.sequence) <= SHORT_QUERY_WORDS:
        Expander(analyzer, statistics, parameters, glossary={}, translate=False).expand(plan)
        for forms in islice(_wordings(plan.sequence), _MAX_WORDINGS):
            wording = close_up_han(fold_keeping_case(" ".join(form.text for form in forms)))
            nodes.append(phrase_node(wording) if forms[1:] else forms[0].node)
    return any_of(dict.fromkeys(nodes))


def _wordings(words: list[Word]) -> Iterator[list[Form]]:
    """Yield each series of forms that stands for all the words. `kvcache` stands for two."""
    if not words:
        yield []
        return
    for form in words[0].forms:
        # A related stem adds to a score, but finds no record by itself.
        if form.origin == LITERAL or (form.frequency and form.origin != RELATED):
            covered = 1 if form is words[0].forms[0] else _words_with(form, words)
            yield from ([form, *rest] for rest in _wordings(words[covered:]))


def _words_with(form: Form, words: list[Word]) -> int:
    """Count the words, from the first on, that share a form."""
    return len(list(takewhile(lambda word: any(f.terms == form.terms for f in word.forms), words)))
