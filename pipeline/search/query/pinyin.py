"""Chinese that was typed as pinyin, in full or as initials."""

import re
from functools import cache, cached_property
from itertools import product

from ....analyzers.folding import HAN_RUN
from ....analyzers.lexicon.store import (
    CEDICT,
    dictionary_words_in,
    equivalents_of,
    sounds_of,
    words_with_sound,
)
from ....schemas import fields
from ....schemas.query import Node, Prefix, all_of
from .mistyping import looks_like_pinyin
from .plan import QueryPlan, substring_node
from .statistics import Statistics

_MIN_LETTERS = 4
_MIN_LETTERS_OF_A_TERM = 6
_MIN_INITIALS = 3
_MAX_LETTERS = 120
_MAX_WORD_LETTERS = 24
_MAX_PAIR_LETTERS = 12
_TYPED_SHARE = 0.5
# The pairs of sounds that many speakers do not tell apart, and the two ways to type ü.
_CONFUSED = {
    "([zcs])h": r"\1",
    "^([zcs])(?!h)": r"\1h",
    "n$": "ng",
    "v": "u",
    "([jqxy])u": r"\1v",
}


class Pinyin:
    """Looks for Chinese that the caller's records have, and that sounds like what was typed."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics

    @cached_property
    def _names(self) -> list[str]:
        return han_names(self._statistics)

    def of_query(self, plan: QueryPlan, has_unknown_words: bool) -> dict[str, str]:
        """Read a query of several words as one piece of pinyin, which may be typed with spaces."""
        letters, words = plan.name, plan.sequence
        if not (self._statistics.with_han and len(words) > 1 and letters.isascii()):
            return {}
        if not any(looks_like_pinyin(word.text) for word in words):
            return {}
        chinese = self._name_read_as(letters)
        if has_unknown_words and not chinese:
            chinese = self._words_read_as(letters, []) or self._with_an_unlisted_word(letters)
        return {plan.text.strip(): chinese} if chinese else {}

    def of_word(self, letters: str, context: list[Node]) -> str | None:
        """Read one word as pinyin, preferring Chinese that occurs with the other words."""
        if not self._statistics.with_han:
            return None
        words = self._words_read_as(letters, context)
        if words and context and " " not in words:
            return words
        return self._name_read_as(letters) or words or self._with_an_unlisted_word(letters)

    def of_translated_term(self, letters: str) -> str | None:
        """Read one word as a glossary's term, which the records may have only in English."""
        words = _words_typed_as(letters) if len(letters) >= _MIN_LETTERS_OF_A_TERM else []
        terms = (w for w in words if any(found.origin != CEDICT for found in equivalents_of(w)))
        return next(terms, None)

    def of_initials(self, letters: str) -> str | None:
        """Find a name whose characters start with these letters."""
        if len(letters) < _MIN_INITIALS:
            return None
        return next((name for name in self._names if _reads_as(name, letters, True)), None)

    def of_part_of_a_name(self, letters: str) -> str | None:
        """Find a Han run in a name, of which the letters spell at least the first half.

        They may be as loose as an input method allows: syllables cut short, or slightly wrong.
        """
        if not _MIN_INITIALS <= len(letters) <= _MAX_LETTERS:
            return None
        best, best_share = None, 0.0
        for run in (run for name in self._names for run in HAN_RUN.findall(name)):
            spelt = run[: _characters_spelt(run, letters)]
            share = len(spelt) / len(run)
            # Three letters are as likely an acronym, unless they spell a word.
            is_enough = len(letters) > _MIN_INITIALS or (spelt[2:] and is_a_word(spelt))
            if is_enough and spelt[1:] and share >= _TYPED_SHARE and share > best_share:
                best, best_share = run, share
        return best

    def _name_read_as(self, letters: str) -> str | None:
        if not _MIN_LETTERS <= len(letters) <= _MAX_LETTERS:
            return None
        has_no_vowel = not set("aeiouv") & set(letters)
        return next((name for name in self._names if _reads_as(name, letters, has_no_vowel)), None)

    def _words_read_as(self, letters: str, context: list[Node]) -> str | None:
        """Spell all the letters with the fewest indexed words of two characters or more."""
        if not _MIN_LETTERS <= len(letters) <= _MAX_LETTERS:
            return None
        reached, steps = {0}, []
        for start in filter(reached.__contains__, range(len(letters))):
            for end in range(start + 2, min(start + _MAX_WORD_LETTERS, len(letters)) + 1):
                for word in _words_typed_as(letters[start:end]):
                    if len(word) > 1:
                        reached.add(end)
                        steps.append((start, end, word))
        if len(letters) not in reached:
            return None
        nodes = [substring_node(word) for _, _, word in steps]
        counts = self._statistics.count(nodes + [all_of([node, *context]) for node in nodes])
        # For each offset: the number of words up to it, how common they are, and the words.
        best: dict[int, tuple[int, int, int, list[str]]] = {0: (0, 0, 0, [])}
        for (start, end, word), count, beside in zip(
            steps, counts, counts[len(steps) :], strict=False
        ):
            if count and start in best:
                number, in_context, records, words = best[start]
                way = number + 1, in_context - beside, records - count, [*words, word]
                best[end] = min(best.get(end, way), way)
        return " ".join(best[len(letters)][3]) if len(letters) in best else None

    def _with_an_unlisted_word(self, letters: str) -> str | None:
        """Spell the letters with listed words, and one pair of characters that is only indexed."""
        if len(letters) < 2 * _MIN_LETTERS or not looks_like_pinyin(letters):
            return None

        def spelt(part: str) -> str | None:
            return self._words_read_as(part, []) if part else ""

        for start in range(len(letters)):
            if (before := spelt(letters[:start])) is None:
                continue
            for end in range(
                start + _MIN_LETTERS, min(start + _MAX_PAIR_LETTERS, len(letters)) + 1
            ):
                after = spelt(letters[end:])
                if (
                    after is not None
                    and (before or after)
                    and (pair := self._pair(letters[start:end]))
                ):
                    return f"{before} {pair} {after}".strip()
        return None

    def _pair(self, letters: str) -> str | None:
        """Find the commonest two neighbouring characters that are read so."""

        def indexed(texts: list[str]) -> list[str]:
            counts = self._statistics.count(map(substring_node, texts))
            return [text for count, text in sorted(zip(counts, texts, strict=True)) if count]

        pairs: list[str] = []
        for cut in range(1, len(letters)):
            halves = [
                [w for w in _words_typed_as(h) if not w[1:]] for h in (letters[:cut], letters[cut:])
            ]
            if all(halves):
                pairs += map("".join, product(*map(indexed, halves)))
        return next(reversed(indexed(pairs)), None)


def han_names(statistics: Statistics) -> list[str]:
    """List the keys of the titles and aliases with Han in them, the commonest first."""
    (names,) = statistics.terms([Prefix(fields.HAN_NAME, "")])
    return sorted(names, key=names.__getitem__, reverse=True)


def is_a_word(run: str) -> bool:
    """Tell whether jieba's dictionary has a word."""
    return run in dictionary_words_in(run)


def _words_typed_as(letters: str) -> list[str]:
    """List the words with a sound. The dictionary writes ü as `v`, and people also type `u`."""
    with_v = letters.replace("lu", "lv").replace("nu", "nv")
    return words_with_sound(letters) + (words_with_sound(with_v) if with_v != letters else [])


@cache
def _loose_spellings(char: str) -> frozenset[str]:
    """List a character's readings, those that they are confused with, and the starts of all."""
    sounds = set(sounds_of(char))
    for pattern, other in _CONFUSED.items():
        sounds |= {re.sub(pattern, other, sound) for sound in sounds}
    return frozenset(sound[:size] for sound in sounds for size in range(1, len(sound) + 1))


def _characters_spelt(run: str, letters: str) -> int:
    """Count the characters at the start of a run that all the letters spell, loosely."""
    reached, spelt = {0}, 0
    for number, char in enumerate(run, 1):
        spellings = _loose_spellings(char)
        reached = {at + len(s) for at in reached for s in spellings if letters.startswith(s, at)}
        if not reached:
            break
        spelt = number if len(letters) in reached else spelt
    return spelt


def _reads_as(name: str, letters: str, initials: bool) -> bool:
    """Tell whether a name is spelt by the letters. Its own Latin letters stand for themselves."""
    reached = {0}
    for char in name:
        sounds = [char] if char.isascii() else sounds_of(char)
        if initials:
            sounds = [sound[:size] for sound in sounds for size in (1, 1 + (sound[1:2] == "h"))]
        else:
            sounds = sounds + [sound.replace("v", "u") for sound in sounds if "v" in sound[1:]]
        reached = {at + len(s) for at in reached for s in sounds if letters.startswith(s, at)}
        if not reached:
            return False
    return len(letters) in reached
