"""CC-CEDICT read backwards, from English to Chinese.

Reading every entry takes seconds. But a key's row depends only on the entries that have its words,
so `english_rows` gives the same row from the few that `EntryFinder` picks.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ..english import stem
from ..folding import HAN, fold, fold_han
from .cedict import ASIDE, WORD, glosses

_ENTRY = re.compile(rf"\S+ ([{HAN}]+) \[([^\]]*)\] /(.*)/")
_KEPT_PER_KEY = 40
# An obscure word, or a lone character, is seldom what an English word stands for.
_USUAL_FROM = 20
_OBSCURE = 0.85
_LONE_CHARACTER = 0.7
_USUAL_SENSE = "075"  # a trust, as a row writes it

# What can hide a word from a search of the bytes: an aside within it, as in `colo(u)r`, or the
# first byte of a character that may fold to a Latin letter, as in `café`.
_HIDING = rb"\)\w", rb"\]\w", rb"[\xc2-\xe3\xef]"
_LETTERS = (string.ascii_letters + string.digits).encode()
_TO_WORDS = bytes(code if code in _LETTERS else ord(" ") for code in range(256)).lower()


def english_rows(entries: Iterable[str], frequency: Callable[[str], int]) -> dict[str, str]:
    """Give each English key its everyday use and then its translations, with tabs between.

    A translation is three digits of trust and a word, and the best comes first. Everyday use is
    the summed frequency of a single word's usual translations.
    """
    translations = defaultdict(list)
    stem_of = cache(stem.__wrapped__)
    percent = [f"{number:03d}" for number in range(101)]
    for entry in filter(None, map(_ENTRY.match, entries)):
        headword, pinyin, meanings = entry.groups()
        word, is_name = fold_han(headword), pinyin[:1].isupper()
        is_usual = frequency(headword) > _USUAL_FROM
        weight = (100 if is_usual else 100 * _OBSCURE) * (1 if word[1:] else _LONE_CHARACTER)
        for gloss, trust in glosses(meanings, is_name, 3 if is_usual else 2 * is_name):
            key = " ".join(map(stem_of, gloss.split())) if " " in gloss else stem_of(gloss)
            translations[key].append(percent[int(trust * weight)] + word)
    rows = {}
    for key, found in translations.items():
        best = sorted(found, reverse=True)[:_KEPT_PER_KEY]
        usual = () if " " in key else {t[3:] for t in best if t[:3] > _USUAL_SENSE and t[4:]}
        rows[key] = "\t".join([str(sum(map(frequency, usual))), *dict.fromkeys(best)])
    return rows


def with_plain_words(cedict: bytes) -> bytes:
    """Return CC-CEDICT with any hidden words spelt plainly at the end of their entry's line."""
    hidden = (found.start() for pattern in _HIDING for found in re.finditer(pattern, cedict))
    pieces, done = list[bytes](), 0
    for start, end in sorted({_line_around(cedict, at) for at in hidden}):
        senses = cedict[start:end].decode().split("/")[1:]
        plain = WORD.findall(fold(" ".join([ASIDE.sub("", sense) for sense in senses])))
        pieces += cedict[done:end], " ".join(["", *plain]).encode()
        done = end
    return b"".join([*pieces, cedict[done:]])


def _line_around(text: bytes, at: int) -> tuple[int, int]:
    end = text.find(b"\n", at)
    return text.rfind(b"\n", 0, at) + 1, end if end >= 0 else len(text)


def start_of_words(stemmed: str) -> str:
    """Return what all the words with a stem begin with.

    The stemmer cuts a word's end off, and may then respell what is left: `hoping` gives `hope`,
    `happy` gives `happi`, `dying` gives `die`, and `possibility` gives `possibl`.
    """
    return re.sub(r"(?<=.)(?:ie|[eiy]|(?<=b)l)$", "", stemmed)


class EntryFinder:
    """Searches the text that `with_plain_words` gives."""

    def __init__(self, cedict: bytes) -> None:
        self._cedict, self._words = cedict, cedict.translate(_TO_WORDS) + b" "

    def entries_with(self, stemmed: str) -> list[str]:
        """List the entries that have a word with the stem."""
        lines = {_line_around(self._cedict, at) for at in self._places(stemmed)}
        return [self._cedict[start:end].decode() for start, end in lines]

    def _places(self, stemmed: str) -> Iterator[int]:
        words, wanted, end = self._words, f" {start_of_words(stemmed)}".encode(), 0
        while start := words.find(wanted, end) + 1:
            end = words.index(b" ", start)
            if stem(words[start:end].decode()) == stemmed:
                yield start
