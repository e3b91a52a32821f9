"""Records in the order of their dates or their titles."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product

from ....analyzers.folding import HAN, fold
from ....analyzers.lexicon.store import sounds_of, words_with_sound
from ....schemas import fields
from ...index.engine import IndexReader, each_record
from ...index.record_terms import DocKey

_PIECE = re.compile(rf"([{HAN}]+)|(\d+)|[^\W\d_{HAN}]+")
_NUMBER_WIDTH = 20

TitleKey = tuple[str, ...]


def in_order(
    reader: IndexReader, keys: Sequence[DocKey], sort: str, titles: dict[DocKey, TitleKey]
) -> list[DocKey]:
    """Sort records by `updated`, newest first, or by `title`. `titles` keeps each title's key."""
    if sort == "updated":
        dates, ties = (reader.numbers(field, keys) for field in (fields.UPDATED, fields.ID_KEY))
        places = {key: (-date, tie) for key, date, tie in zip(keys, dates, ties, strict=True)}
        return sorted(keys, key=places.__getitem__)
    unknown = [key for key in keys if key not in titles]
    for key, record in zip(unknown, each_record(reader, unknown), strict=True):
        titles[key] = (*title_key(record.title), "", record.id)
    return sorted(keys, key=titles.__getitem__)


def title_key(title: str) -> TitleKey:
    """Return a title's place in one alphabet: Chinese goes by pinyin, and 2 comes before 10."""
    key: list[str] = []
    for piece in _PIECE.finditer(fold(title)):
        if piece[1]:
            key += _pinyin(piece[1])
        else:
            key.append(piece[0].zfill(_NUMBER_WIDTH) if piece[2] else piece[0])
    return tuple(key)


def _pinyin(run: str) -> list[str]:
    """Read Han characters. One with several readings is read as in the word that it is part of."""
    sounds = list(map(_usual_sound, run))
    at = 0
    while at < len(run) - 1:
        if pair := _word_sounds(run[at : at + 2]):
            sounds[at : at + 2] = pair
        at += 2 if pair else 1
    # Characters that sound alike each keep their titles together.
    return [f"{sound} {character}" for sound, character in zip(sounds, run, strict=True)]


@lru_cache(maxsize=20_000)
def _word_sounds(word: str) -> tuple[str, ...] | None:
    readings = [sorted(sounds_of(c), key=lambda sound: sound != _usual_sound(c)) for c in word]
    if all(len(set(each)) == 1 for each in readings):
        return None
    return next((r for r in product(*readings) if word in words_with_sound("".join(r))), None)


@lru_cache(maxsize=10_000)
def _usual_sound(character: str) -> str:
    """Choose a reading. GB 2312 lists common characters by their usual one, so neighbours tell."""
    sounds, nearby = sounds_of(character), []
    if len(set(sounds)) > 1:
        for step in (-1, 1):
            with suppress(UnicodeError):
                code = int.from_bytes(character.encode("gb2312")) + step
                nearby += sounds_of(code.to_bytes(2).decode("gb2312"))
    return max(sounds, key=nearby.count, default=character)
