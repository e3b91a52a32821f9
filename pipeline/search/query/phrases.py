"""Quoted phrases: the engine narrows by position, and the record's text has the last word."""

import re
from functools import lru_cache

from ....analyzers import english
from ....analyzers.analyzer import other_script_terms, pieces, unwrap
from ....analyzers.folding import close_up_han, fold
from ....schemas import fields
from ....schemas.query import Node, Term, all_of, sequence
from ....schemas.record import Record
from .plan import substring_node

_BEFORE, _AFTER = "(?<![a-z0-9])", "(?![a-z0-9])"
_BETWEEN = r"(?:(?! \n)[\W_])*?"  # a space before a line's end marks the end of a block


def phrase_node(phrase: str) -> Node:
    """Match the records that may have a folded phrase: those with its stems in a row."""
    nodes: list[Node] = []
    terms: list[str] = []
    for piece in [*pieces(phrase), None]:
        if piece and piece.lastgroup == "latin":
            token = english.read_token(piece[0])
            terms += token.runs
            # `C++` and `.NET` are more than their letters.
            nodes += [] if piece[0].strip(".+#") == piece[0] else [Term(fields.WORDS, token.whole)]
            continue
        if terms:
            nodes.append(sequence(fields.WORDS, terms))
            terms = []
        if piece:
            han = piece.lastgroup == "han"
            nodes.append(
                substring_node(piece[0])
                if han
                else sequence(fields.WORDS, other_script_terms(piece))
            )
    return all_of(nodes)


@lru_cache(maxsize=64)
def _pattern(phrase: str) -> re.Pattern[str]:
    """Match the phrase's words in order, unstemmed, with only spaces and punctuation between."""
    patterns = []
    for piece in pieces(fold(phrase)):
        if piece.lastgroup == "latin":
            before, after = _BEFORE * piece[0][0].isalnum(), _AFTER * piece[0][-1].isalnum()
            patterns.append(before + re.escape(piece[0]) + after)
        else:
            patterns.append("\n*".join(map(re.escape, piece[0])))
    return re.compile(_BETWEEN.join(patterns))


def line_of_phrase(body: str, phrase: str) -> int | None:
    """Return the first line of a body that has the phrase."""
    text = close_up_han(fold(body))
    found = _pattern(phrase).search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def has_phrases(record: Record, phrases: list[str]) -> bool:
    """Tell whether a record's text has every phrase exactly."""
    parts = (record.title, *record.aliases, *record.summary.split(" \n"), record.body)
    texts = [close_up_han(unwrap(fold(part))) for part in parts]
    return all(any(map(_pattern(phrase).search, texts)) for phrase in phrases)
