"""The lexicon's tables, from CC-CEDICT, OpenCC's phrases, the built-in glossary and jieba.

Each function gives one table's lines, sorted by key, with tabs between the fields. Work that a
lookup can do for one key is left to it.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path

from ...data import read_text
from ..folding import HAN, HAN_RUN, fold, fold_han, opencc_text
from .glossary import equivalents
from .to_chinese import english_rows, with_plain_words
from .word_lists import cedict_path, jieba_path

# A line of CC-CEDICT is `Traditional Simplified [pinyin] /sense/sense/`.
_ENTRY = re.compile(rb"\n[^ ]+ ([^ ]+) (\[.*)/")
_NOT_IN_A_SOUND = b"[12345 ,:-"


def _sorted_lines(rows: Iterable[tuple[str, str]]) -> list[bytes]:
    """Sort pairs of a key and a value into lines. The values of one key keep their order."""
    return [f"{key}\t{value}".encode() for key, value in sorted(rows, key=itemgetter(0))]


def _cedict() -> bytes:
    return zlib.decompress(Path(cedict_path()).read_bytes(), wbits=zlib.MAX_WBITS | 16)


def _entries() -> list[tuple[bytes, bytes]]:
    """List each Han headword of CC-CEDICT, folded, with its `[pinyin] /sense/sense`."""
    entries = _ENTRY.findall(_cedict())
    words = b"\n".join(map(itemgetter(0), entries)).decode()
    words = fold_han(re.sub(f"[^{HAN}\n]", "?", words))
    pairs = zip(words.encode().split(b"\n"), map(itemgetter(1), entries), strict=True)
    return [pair for pair in pairs if b"?" not in pair[0]]


def _sound(entry: bytes) -> str:
    """Return an entry's pinyin without tones or spaces."""
    pinyin = entry[: entry.index(b"]")].lower().replace(b"u:", b"v")
    return pinyin.translate(None, _NOT_IN_A_SOUND).decode().replace("·", "")


def frequencies() -> list[bytes]:
    """A word of jieba's, its frequency and its tag. The empty word has the sum of them all."""
    text = Path(jieba_path()).read_bytes().replace(b" ", b"\t")
    total = sum(map(int, re.findall(rb"\t([0-9]+)", text)))
    return [b"\t%d" % total, *sorted(text.splitlines())]


def built_in_glossary() -> list[list[str]]:
    """Return each line's terms. The file is tidy, so it needs none of `parse_glossary`'s care."""
    lines = read_text("glossary.txt").splitlines()
    return [line.split(" = ") for line in lines if line and not line.startswith("#")]


def terms() -> list[bytes]:
    """A term's key, where an equivalent is listed, and that equivalent."""
    built_in = equivalents(built_in_glossary())
    listed = (("built-in", built_in), ("regional", _regional_pairs()))
    return _sorted_lines((key, f"{by}\t{term}") for by, pairs in listed for key, term in pairs)


def _regional_pairs() -> Iterator[tuple[str, str]]:
    for mainland, *taiwan in map(str.split, opencc_text("TWPhrases").splitlines()):
        for word in taiwan:
            if (first := fold(mainland)) != (second := fold(word)):
                yield from ((first, second), (second, first))


def senses() -> list[bytes]:
    """A Chinese word, and one of its entries."""
    return list(map(b"\t".join, sorted(_entries(), key=itemgetter(0))))


def sounds() -> list[bytes]:
    """A reading and a word that has it; or a character and one of its readings."""
    rows = [(_sound(entry), word.decode()) for word, entry in _entries()]
    of_characters = [(word, sound) for sound, word in rows if len(word) == 1]
    readings = defaultdict(list)
    for character, sound in of_characters:
        readings[character].append(sound)
    known = set(map(itemgetter(1), rows))
    for group in built_in_glossary():
        for term in map(fold, group):
            if HAN_RUN.fullmatch(term) and term not in known:
                rows += [(sound, term) for sound in _spellings(term, readings)]
    return _sorted_lines(rows + of_characters)


def _spellings(term: str, readings: dict[str, list[str]]) -> list[str]:
    """Spell a term that the dictionary lacks from the readings of its characters."""
    spellings = [""]
    for char in term:
        ends = dict.fromkeys(readings.get(char, ()))
        spellings = [start + end for start in spellings for end in ends][:8]
    return spellings


def cedict() -> list[bytes]:
    """CC-CEDICT for `to_chinese.EntryFinder`, as the value of the empty key."""
    return [b"\t" + with_plain_words(_cedict())]


def english() -> list[bytes]:
    """An English key and its row of `to_chinese.english_rows`."""
    with open(jieba_path(), encoding="utf-8") as file:
        counts = {word: int(count) for word, count, _ in map(str.split, file)}
    entries = map(bytes.decode, _cedict().splitlines())
    return _sorted_lines(english_rows(entries, lambda word: counts.get(word, 0)).items())
