"""The form that text is matched in. Lossy: originals are kept for display."""

import re
import unicodedata
from bisect import bisect_left
from functools import cache, lru_cache
from itertools import filterfalse

from .cache import RecentCache
from .lexicon.word_lists import opencc_path
from .patterns import lazy_regex

# Unified ideographs, and the radicals and compatibility forms that text copied from a PDF has.
_RADICALS = range(0x2F00, 0x2FD6)
_COMPATIBILITY = range(0xF900, 0xFADA)
# Unicode's normal forms leave most of the supplementary radicals alone. Each is paired here with
# the character that it looks like.
_LOOKALIKES = (
    "⺁厂⺇几⺊卜⺎兀⺒巳⺓幺⺛旡⺜日⺝月⺞歹⺟母⺠民⺩王⺪疋⺫目⺬示⺮竹⺯糸⺶羊⺺聿⺼肉⺽臼⻁虎⻂衣⻃西⻄西"
    "⻅见⻆角⻇角⻉贝⻊足⻋车⻑長⻒長⻓长⻔门⻗雨⻘青⻙韦⻚页⻛风⻜飞⻝食⻡首⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄"
    "⻪黾⻫齐⻬齐⻭齿⻮齿⻯龙⻰龙⻱龟⻲龟⻳龟"
)
HAN = "\u3007\u3400-\u9fff\u2e80-\u2fd5\uf900-\ufad9\U00020000-\U000323af"
# Han among other things. It is ten times as quick to compile, so it tells if a pattern is needed.
MAYBE_HAN = "[^\x00-\xff\u2000-\u206f\u3000-\u3006\u3008-\u303f\uff00-\uffef]"
HAN_RUN = lazy_regex(f"([{HAN}]+)")
INVISIBLE = lazy_regex("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_CACHED_CHARACTERS = 30_000
_ASCII = bytes(range(128))
# Latin, Greek and Cyrillic accents only: in kana or Devanagari a mark makes another letter.
_ACCENTS = lazy_regex("[\u0300-\u036f]")
_UNACCENTED = str.maketrans("øØłŁđĐı‐‑", "oOlLdDi--") | str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)


def is_han(text: str) -> bool:
    """Whether a folded term starts with a Han character."""
    return "\u3400" <= text < "\ua000" or text >= "\U00020000" or "\u2e80" <= text < "\u3008"


def without_colour(text: str) -> str:
    """Drop a terminal's colour codes, which come with pasted text and would join the next word."""
    return re.sub(r"\x1b\[[0-9;]*+m", "", text) if "\x1b" in text else text


def without_ascii(text: str) -> str:
    """Drop the ASCII from a text, so that a search for other characters has less to read."""
    return text.encode(errors="replace").translate(None, _ASCII).decode()


@cache
def opencc_text(table: str) -> str:
    """Return one of OpenCC's tables. A line has a word and its conversions, the usual one first."""
    with open(opencc_path(table), "rb") as file:
        return file.read().decode()


@cache
def _opencc_rows(table: str) -> list[str]:
    """Return the sorted lines of a table of characters. Each has one, a tab and its conversions."""
    return sorted(opencc_text(table).splitlines())


def _converted(table: str, char: str) -> str:
    """Return a character's usual conversion in one of OpenCC's tables, or else itself."""
    rows = _opencc_rows(table)
    row = rows[bisect_left(rows, char) % len(rows)]
    return row[2] if row[0] == char else char


def simplified(char: str) -> str:
    """Return the usual Simplified form of a Traditional character, and any other as it is."""
    return _converted("TSCharacters", char)


@cache
def simplified_forms() -> frozenset[str]:
    """Return the characters that are the usual Simplified form of another."""
    return frozenset(row[2] for row in _opencc_rows("TSCharacters") if row[0] != row[2])


@cache
def _standard_forms() -> dict[str, str]:
    """Return the standard form of each variant character of Taiwan and Hong Kong."""
    return {row[0]: row[2] for row in _opencc_rows("HKVariantsRev") + _opencc_rows("TWVariantsRev")}


def _fold_once(char: str) -> str:
    if ord(char) in _RADICALS or ord(char) in _COMPATIBILITY:
        return unicodedata.normalize("NFKC", char)
    if "\u2e80" <= char < "\u2f00":
        return _LOOKALIKES[_LOOKALIKES.index(char) + 1] if char in _LOOKALIKES else char
    if (new := simplified(char)) == char and char in _standard_forms():
        rows = opencc_text("TSCharacters")
        is_simplified = rows.count(f"\t{char}") > (f"{char}\t{char}" in rows)  # of another one
        return char if is_simplified else simplified(_standard_forms()[char])
    return new


def _fold_character(char: str) -> str:
    if (is_han(char) or ord(char) in _COMPATIBILITY) and (new := _fold_once(char)) != char:
        return _fold_once(new)  # following a target's own target makes folding idempotent
    if len(_unchanged) < _CACHED_CHARACTERS:
        _unchanged.add(char)
    return char


# Characters are looked up as they come, since a table of them all takes longer than a search.
_folded = RecentCache(_fold_character, _CACHED_CHARACTERS).__getitem__
_unchanged: set[str] = set()


def fold_han(text: str) -> str:
    """Convert to Simplified character by character, so that offsets stay valid."""
    if text.isascii() or _unchanged.issuperset(text):
        return text
    return "".join(map(_folded, text))


def is_folded(text: str) -> bool:
    """Tell whether `fold_han` leaves a text as it is."""
    return all(_folded(char) == char for char in filterfalse(_unchanged.__contains__, text))


def fold_keeping_case(text: str) -> str:
    """Fold everything but case, which identifiers are split on."""
    if text.isascii():
        return text
    if HAN_RUN.fullmatch(text) and unicodedata.is_normalized("NFKD", text):
        return fold_han(text)
    text = unicodedata.normalize("NFKD", INVISIBLE.sub("", text).replace("™", " "))
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", text)).translate(_UNACCENTED)
    return fold_han(text) if HAN_RUN.search(text) else text


def fold(text: str) -> str:
    """Fold script, width, accents and case."""
    return fold_keeping_case(text).casefold()


# The spaces between lone characters, as scanners leave them: four or more characters, or fewer
# before a punctuation mark that is spaced out too.
_NEXT_ALONE = f"(?: {{1,3}}[{HAN}])"
_SPACED_OUT = lazy_regex(
    f" (?<=[{HAN}] )(?<![{HAN}]{{2}} ) {{0,2}}[{HAN}]"
    f"(?:{_NEXT_ALONE}{{2,}}(?![{HAN}])|{_NEXT_ALONE}?(?= [，。、：；,:;]))"
)
_MAY_BE_SPACED_OUT = lazy_regex(
    r" (?<=[^\0-\xff] ) {0,2}(?:[^\W\0-\xff]|[\u2e80-\u2fd5])(?: {1,3}[^\0-\xff] | [，。、：；,:;])"
)


def close_up_han(text: str) -> str:
    """Remove the spaces from Chinese that has one after every character."""
    text = text.replace("\u3000", " ").replace("\xa0", " ")
    if text.isascii() or " " not in text or not _MAY_BE_SPACED_OUT.search(text):
        return text
    return _SPACED_OUT.sub(lambda run: run[0].replace(" ", ""), text)


# A dot stays in `1.10` and `.NET`.
_NOT_IN_A_NAME = re.compile(r"[^\w+#.]+|_+|(?<=[^\W\d])\.|\.(?!\d|net\b)")
_SHORT_NAME_CHARS = 80


def name_key(name: str) -> str:
    """Reduce a name to one key for `create_issue`, `createIssue` and `Create issue`."""
    return _short_name_key(name) if len(name) <= _SHORT_NAME_CHARS else _name_key(name)


def _name_key(name: str) -> str:
    folded = fold(name)
    return _NOT_IN_A_NAME.sub("", folded) or folded.strip()


_short_name_key = lru_cache(maxsize=20_000)(_name_key)
