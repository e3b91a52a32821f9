"""Compiling CC-CEDICT, OpenCC's phrase tables, the built-in glossary and jieba's frequencies.

Every table maps a key to lines of text. Work that a lookup can do for one key is left to it.
"""

import gzip
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from ...data import read_text
from ..english import stem
from ..folding import HAN, HAN_RUN, fold, fold_han, opencc_table
from .cedict import glosses
from .glossary import equivalents, parse_glossary

_ENTRY = re.compile(rf"\S+ ([{HAN}]+) \[([^\]]*)\] /(.*)/")
_TONELESS = str.maketrans("", "", "12345 ,·:-")
_KEPT_PER_STEM = 40
# An obscure word, or a lone character, is seldom what an English word stands for.
_USUAL_FROM = 20
_OBSCURE = 0.85
_LONE_CHARACTER = 0.7
_USUAL_SENSE = "075"  # a trust, as the lines of `to_chinese` write it

Lines = defaultdict[str, list[str]]


def build_lexicon(cedict_path: str, frequencies_path: str) -> bytes:
    """Return the lexicon as the bytes of an SQLite database."""
    database = sqlite3.connect(":memory:")
    glossary = parse_glossary(read_text("glossary.txt"))[0]
    frequencies = _store_frequencies(database, frequencies_path)
    _store_cedict(
        database, cedict_path, frequencies, [fold(t) for terms in glossary for t in terms]
    )
    terms: Lines = defaultdict(list)
    for origin, pairs in (("built-in", equivalents(glossary)), ("regional", _regional_pairs())):
        for key, term in pairs:
            terms[key].append(f"{origin}\t{term}")
    _store(database, "terms", terms)
    database.commit()
    return database.serialize()


def _store(database: sqlite3.Connection, name: str, table: Mapping[str, Iterable[str]]) -> None:
    database.execute(f"CREATE TABLE {name} (key TEXT PRIMARY KEY, lines TEXT) WITHOUT ROWID")
    keys = sorted(table)
    rows = zip(keys, map("\n".join, map(table.__getitem__, keys)), strict=True)
    database.executemany(f"INSERT INTO {name} VALUES (?, ?)", rows)


def _store_frequencies(database: sqlite3.Connection, path: str) -> dict[str, int]:
    """Store jieba's words and frequencies by their first two characters. Return them by word."""
    with open(path, encoding="utf-8") as file:
        rows = file.read().split()
    words, counts = rows[::3], rows[1::3]
    by_start: Lines = defaultdict(list, {"": [str(sum(map(int, counts)))]})
    for word, count in zip(words, counts, strict=True):
        by_start[word[:2]] += word, count
    _store(database, "frequencies", by_start)
    return dict(zip(words, map(int, counts), strict=True))


def _regional_pairs() -> Iterator[tuple[str, str]]:
    for mainland, *taiwan in opencc_table("TWPhrases"):
        for word in taiwan:
            if (first := fold(mainland)) != (second := fold(word)):
                yield from ((first, second), (second, first))


def _store_cedict(
    database: sqlite3.Connection, path: str, frequencies: dict[str, int], glossary_terms: list[str]
) -> None:
    senses: Lines = defaultdict(list)
    sounds: Lines = defaultdict(list)
    by_sound: Lines = defaultdict(list)
    to_chinese: Lines = defaultdict(list)
    stem_of = cache(stem.__wrapped__)
    percent = [f"{number:03d}" for number in range(101)]
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for entry in filter(None, map(_ENTRY.match, file)):
            headword, pinyin, meanings = entry.groups()
            word, is_name = fold_han(headword), pinyin[:1].isupper()
            senses[word].append(f"{is_name:d}{meanings}")
            sound = pinyin.lower().replace("u:", "v").translate(_TONELESS)
            by_sound[sound].append(word)
            if len(word) == 1:
                sounds[word].append(sound)
            is_usual = frequencies.get(headword, 0) > _USUAL_FROM
            weight = (100 if is_usual else 100 * _OBSCURE) * (1 if word[1:] else _LONE_CHARACTER)
            for gloss, trust in glosses(meanings, is_name, 3 if is_usual else 2 * is_name):
                key = " ".join(map(stem_of, gloss.split())) if " " in gloss else stem_of(gloss)
                to_chinese[key].append(percent[int(trust * weight)] + word)
    for lines in to_chinese.values():
        lines.sort(reverse=True)
        del lines[_KEPT_PER_STEM:]
    for term in glossary_terms:
        if HAN_RUN.fullmatch(term) and term not in senses:
            for reading in _readings(term, sounds):
                by_sound[reading].append(term)
    tables = {"senses": senses, "sounds": sounds, "by_sound": by_sound, "to_chinese": to_chinese}
    tables["everyday"] = _everyday_use(to_chinese, frequencies)
    for name, table in tables.items():
        _store(database, name, table)


def _everyday_use(to_chinese: Lines, frequencies: dict[str, int]) -> Lines:
    """Sum the frequencies of each English stem's usual translations."""
    table: Lines = defaultdict(list)
    for key, lines in to_chinese.items():
        usual = {line[3:] for line in lines if line[:3] > _USUAL_SENSE and line[4:]}
        if " " not in key and (total := sum(frequencies.get(word, 0) for word in usual)):
            table[key].append(str(total))
    return table


def _readings(term: str, sounds: Lines) -> list[str]:
    """Spell a term that the dictionary lacks from the readings of its characters."""
    readings = [""]
    for char in term:
        ends = dict.fromkeys(sounds.get(char, ()))
        readings = [start + end for start in readings for end in ends][:8]
    return readings
