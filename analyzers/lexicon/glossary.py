"""Glossaries, the user's and the built-in one: lines of equivalent terms joined by `=`."""

from collections.abc import Iterator
from functools import lru_cache

from .. import english
from ..analyzer import pieces
from ..folding import HAN_RUN, fold, fold_han, is_han
from ..patterns import lazy_regex

_EQUALS = lazy_regex("[=＝]")
# Colour codes and control characters, which come with text that is copied from a terminal.
_INVISIBLE = lazy_regex(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]")
# `C#` is a term, and so is the `#ff0000` of `red = #ff0000`.
_COMMENT = lazy_regex(r"(?:(?<![^\s\u4e00-\u9fff)）])(?<![=＝] )[#＃]|(?<=\s)[#＃]\s|\s//\s).*")
# `CI/CD` and `1,000` are single terms.
_LIST_SEPARATOR = lazy_regex(r"[，、;；|｜／\t]|(?<!\d),|,(?!\d)|\s/|/\s")
# `O(n)` is a single term.
_BRACKETS = lazy_regex(r"(?:（|(?<![A-Za-z0-9])\(|\((?=[^()]{3}))([^()（）]*+)[)）]")
_ABBREVIATION = lazy_regex(r"[A-Za-z]?[A-Z][a-z]?[A-Z0-9][A-Za-z0-9]{0,6}")


@lru_cache(maxsize=50_000)
def term_key(term: str) -> str:
    """How a lexicon spells a term: Han runs and stems, with a space between them."""
    if term.isascii() and term.isalpha() and term.islower():
        return english.stem(term)
    if HAN_RUN.fullmatch(term):
        return fold_han(term)
    keys: list[str] = []
    for piece in pieces(fold(term)):
        if piece.lastgroup == "latin":
            token = english.read_token(piece[0])
            keys += token.runs if piece[0].replace("-", "").isalpha() else [token.whole]
        elif keys and is_han(keys[-1]) and is_han(piece[0]):
            keys[-1] += piece[0]
        else:
            keys.append(piece[0])
    return " ".join(keys)


def parse_glossary(text: str) -> tuple[list[list[str]], list[int]]:
    """Each line's terms, and the numbers of the lines that lack a term on two sides of an `=`."""
    groups, bad_lines = [], []
    for number, line in enumerate(_INVISIBLE.sub("", text).split("\n"), 1):
        if line := _COMMENT.sub("", line).strip():
            sides = [terms for side in _EQUALS.split(line) if (terms := _terms_in(side))]
            if len(sides) > 1:
                groups.append([term for terms in sides for term in terms])
            else:
                bad_lines.append(number)
    return groups, bad_lines


def _terms_in(side: str) -> list[str]:
    """The terms on one side of an `=`. Brackets hold a remark, unless it is an abbreviation."""
    abbreviations = [text for text in _BRACKETS.findall(side) if _ABBREVIATION.fullmatch(text)]
    terms = _LIST_SEPARATOR.split(_BRACKETS.sub(" ", side)) + abbreviations
    return [" ".join(term.split()) for term in terms if term_key(term)]


def equivalents(groups: list[list[str]]) -> Iterator[tuple[str, str]]:
    """(key, other term) for each pair on a line. Lines that share a word are not merged."""
    for terms in groups:
        keys = list(map(term_key, terms))
        for key in dict.fromkeys(keys):
            yield from (
                (key, term) for term, other in zip(terms, keys, strict=True) if other != key
            )
