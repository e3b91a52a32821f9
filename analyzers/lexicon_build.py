"""Compiling CC-CEDICT, OpenCC's phrase tables, the built-in glossary and jieba's frequencies."""

import gzip
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ..data import read_text
from .english import stem
from .folding import HAN_RUN, fold, fold_han, opencc_table
from .glossary import equivalents, parse_glossary
from .word_lists import STOP_WORDS

_ENTRY = re.compile(r"^\S+ (\S+) \[([^\]]*)\] /(.*)/", re.MULTILINE)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\]]*\]")
_NOT_A_MEANING = re.compile(
    r"CL:|see |surname |(?:\w+ )?variant of|used in |(?:\w+ )?pr\. |also written"
)
_RARE_SENSE = re.compile(r"\((?:old|archaic|literary|dialect|slang|classical|Cantonese|bound form)")
_CROSS_REFERENCE = re.compile(r"(?:see|variant of|abbr\. for|same as) (?:\S+\|)?([^\s\[|,/]+)\[")
_WORD = re.compile(r"[a-z0-9]+")
_NOT_PINYIN = re.compile(r"[^a-z]")
_FILLER = STOP_WORDS | {"sb", "sth", "one", "oneself", "etc", "lit", "fig", "esp", "abbr", "e", "g"}
_MAX_GLOSS_WORDS = 4
_KEPT_PER_KEY = 40

# How far each kind of entry is trusted, where 1 is the word itself.
_LATER_SENSE = 0.93
_RARE = 0.5
_WORD_OF_A_GLOSS = {2: 0.55, 3: 0.35, 4: 0.25}

_stem = cache(stem)
Table = defaultdict[str, dict[str, float]]


def build_lexicon(cedict_path: str, frequencies_path: str) -> bytes:
    """An SQLite database, as bytes."""
    with open(frequencies_path, encoding="utf-8") as file:
        columns = file.read().split()
    frequencies = dict(zip(columns[::3], map(int, columns[1::3]), strict=True))
    dictionary, sounds = _read_cedict(cedict_path, frequencies)
    glossary = parse_glossary(read_text("glossary.txt"))[0]
    _add_glossary_sounds(glossary, sounds)

    entries: defaultdict[str, list[str]] = defaultdict(list)
    for key, term in equivalents(glossary):
        entries[key].append(f"built-in\t1\t{term}")
    for key, term in _regional_pairs():
        entries[key].append(f"regional\t1\t{term}")
    for key, terms in dictionary.items():
        best = sorted(terms, key=terms.__getitem__, reverse=True)[:_KEPT_PER_KEY]
        entries[key] += [f"cc-cedict\t{terms[term]:.2f}\t{term}" for term in best]
    by_sound: defaultdict[str, list[str]] = defaultdict(list)
    for word, readings in sounds.items():
        for reading in readings:
            by_sound[reading].append(word)
    by_start: defaultdict[str, list[str]] = defaultdict(list)
    for word, frequency in frequencies.items():
        by_start[word[:2]].append(f"{word} {frequency}")
    by_start[""] = [str(sum(frequencies.values()))]

    database = sqlite3.connect(":memory:")
    tables = {
        "alternatives": entries,
        "words_by_sound": by_sound,
        "sounds": {word: readings for word, readings in sounds.items() if len(word) == 1},
        "frequencies": by_start,
    }
    for name, table in tables.items():
        database.execute(f"CREATE TABLE {name} (key TEXT PRIMARY KEY, lines TEXT) WITHOUT ROWID")
        rows = ((key, "\n".join(table[key])) for key in sorted(table))
        database.executemany(f"INSERT INTO {name} VALUES (?, ?)", rows)
    database.commit()
    return database.serialize()


def _regional_pairs() -> Iterator[tuple[str, str]]:
    for mainland, *taiwan in opencc_table("TWPhrases"):
        for word in taiwan:
            if (first := fold(mainland)) != (second := fold(word)):
                yield from ((first, second), (second, first))


def _read_cedict(path: str, frequencies: dict[str, int]) -> tuple[Table, dict[str, list[str]]]:
    table: Table = defaultdict(dict)
    sounds: defaultdict[str, list[str]] = defaultdict(list)
    references = []
    with gzip.open(path, "rb") as file:
        text = file.read().decode()
    for headword, pinyin, senses in _ENTRY.findall(text):
        if not HAN_RUN.fullmatch(headword):
            continue
        word = fold_han(headword)
        sound = _NOT_PINYIN.sub("", pinyin.lower().replace("u:", "v"))
        if sound not in sounds[word]:
            sounds[word].append(sound)
        if "[" in senses and (reference := _CROSS_REFERENCE.search(senses)):
            references.append((word, fold_han(reference[1])))
        # An obscure word, or a lone character, is seldom what an English word stands for.
        usual = (1.0 if frequencies.get(headword, 0) > 20 else 0.85) * (1 if len(word) > 1 else 0.7)
        to_english = table[word]
        for gloss, key, trust in _glosses(senses, is_name=pinyin[:1].isupper()):
            if trust > to_english.get(gloss, 0):
                to_english[gloss] = trust
            if trust * usual > table[key].get(word, 0):
                table[key][word] = trust * usual
    for word, target in references:
        if not table[word]:
            table[word] = dict(table[target])
    return table, sounds


def _glosses(senses: str, is_name: bool) -> Iterator[tuple[str, str, float]]:
    """Short English equivalents, and the words of longer ones: each with its key and trust."""
    rank = 1.0
    for sense in senses.split("/"):
        if _NOT_A_MEANING.match(sense):
            continue
        trust = rank
        rank = max(rank * _LATER_SENSE, 0.6)
        if "(" in sense or "[" in sense:
            trust *= _RARE if _RARE_SENSE.search(sense) else 1
            sense = _ASIDE.sub("", sense)
        for gloss in sense.split(";"):
            # After a name's comma comes its description: "Warsaw, capital of Poland".
            for clause in gloss.split(",")[: 1 if is_name else 3]:
                words = _WORD.findall(clause.lower() if clause.isascii() else fold(clause))
                content = [word for word in words if word not in _FILLER]
                if len(content) == 1:
                    yield content[0], _stem(content[0]), trust
                elif 1 < len(content) <= _MAX_GLOSS_WORDS:
                    words = words[words.index(content[0]) :]
                    while words[-1] in _FILLER:
                        words.pop()
                    if len(content) < _MAX_GLOSS_WORDS:
                        yield " ".join(words), " ".join(map(_stem, words)), trust
                    for word in content:
                        yield word, _stem(word), trust * _WORD_OF_A_GLOSS[len(content)]


def _add_glossary_sounds(glossary: list[list[str]], sounds: dict[str, list[str]]) -> None:
    """Spell the terms that the dictionary lacks from the readings of their characters."""
    for term in (fold(term) for terms in glossary for term in terms):
        if HAN_RUN.fullmatch(term) and term not in sounds:
            readings = [""]
            for char in term:
                readings = [start + end for start in readings for end in sounds.get(char, ())][:8]
            sounds[term] = readings
