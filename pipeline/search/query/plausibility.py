"""Whether to believe a pair of terms that few pages teach.

A bracket is as often a remark as a translation, and two words may meet in a few paragraphs by
chance. So one page may name a thing of its own, but may not redefine a word of the dictionary.
"""

from functools import lru_cache

from ....analyzers.lexicon.glossary import term_key
from ....analyzers.lexicon.store import equivalents_of, everyday_use
from ....analyzers.lexicon.word_lists import COMMON_WORDS, STOP_WORDS
from .parse import known_parts

# Notes copy each other's remarks, so two pages with one bracket are not yet proof.
_SURE_FROM_BRACKETS = 3
# A translated page may give its field's own sense to a word that is rarer than this.
_COMMON_FROM = 150


@lru_cache(maxsize=20_000)
def is_plausible(chinese: str, english: str, pages: int, in_brackets: bool) -> bool:
    """Judge a pair of `term_key`s by what the dictionaries say of the Chinese and of its parts."""
    if len(english) == 1:
        return False  # a symbol
    if pages >= (_SURE_FROM_BRACKETS if in_brackets else 2) or english in _translations(chinese):
        return True
    is_known = everyday_use(chinese) >= _COMMON_FROM or (in_brackets and equivalents_of(chinese))
    if is_known:
        return pages > 1
    words, pieces = english.split(), known_parts(chinese, equivalents_of)
    if any(piece in STOP_WORDS or piece in COMMON_WORDS for piece in pieces) and not words[1:]:
        return False  # a piece of a sentence: 无法用, 到另
    parts = [piece for piece in pieces if piece[1:]]
    if not parts or (in_brackets and len(parts) <= len(english) <= len(pieces) + 1):
        return True  # a coined word, or an abbreviation
    if len(parts) > len(words):
        return False
    if not in_brackets or pages > 1:
        return True
    agreeing = sum(not _translations(part).isdisjoint(words) for part in parts)
    return len(words) <= len(pieces) and agreeing * 2 > len(parts)


def _translations(chinese: str) -> set[str]:
    return {term_key(found.term) for found in equivalents_of(chinese)}
