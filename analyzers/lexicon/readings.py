"""How a run of Han characters is read aloud."""

from contextlib import suppress
from functools import lru_cache
from itertools import product

from .store import sounds_of, words_with_sound


def pinyin_of(run: str) -> list[str]:
    """Return each character's sound. One with several is read as in the word that it is part of."""
    sounds = list(map(_usual_sound, run))
    at = 0
    while at < len(run) - 1:
        if pair := _word_sounds(run[at : at + 2]):
            sounds[at : at + 2] = pair
        at += 2 if pair else 1
    return sounds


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
