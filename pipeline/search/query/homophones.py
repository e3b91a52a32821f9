"""A Chinese character that was typed for another of the same sound, as input methods invite.

Most queries have no such mistake, so the engine is asked only about what the plan's own counts and
the dictionary leave open, and then once.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ....analyzers.chinese import bigrams
from ....analyzers.lexicon.store import dictionary_words_in, sounds_of, words_with_sound
from ....analyzers.lexicon.word_lists import STOP_WORDS
from ....schemas import fields
from ....schemas.query import Node, Term
from .pinyin import han_names, is_a_word
from .plan import QueryPlan, substring_node
from .statistics import Statistics

_MAX_RUN = 24


class _Guess(NamedTuple):
    """A Han run with one character changed, and what some record must have for it to be right."""

    typed: str
    meant: str
    needs: Node
    # Whether that is the whole run, and not only the word that the new character makes.
    is_whole: bool


def homophones(plan: QueryPlan, statistics: Statistics) -> dict[str, str]:
    """Correct one character in each Han run that no record has as it was typed."""
    runs = [run for run in plan.runs if 1 < len(run) <= _MAX_RUN and statistics.with_han]
    if not runs:
        return {}
    if name := _name_one_sound_from(plan.name, statistics):
        at = next(at for at, char in enumerate(name) if char != plan.name[at])
        run = next((run for run in plan.runs if plan.name[at] in run), "")
        start = plan.name.find(run)
        if start <= at < start + len(run) and not all(statistics.count(map(substring_node, runs))):
            return {run: name[start : start + len(run)]}
    guesses = [guess for run in runs for guess in _guesses(run, plan)]
    counts = statistics.count(guess.needs for guess in guesses)
    found = sorted(
        (g.is_whole, n, g.meant, g.typed) for g, n in zip(guesses, counts, strict=True) if n
    )
    return {typed: meant for _, _, meant, typed in found}  # the best of each run comes last


def _name_one_sound_from(typed: str, statistics: Statistics) -> str | None:
    if len(typed) < 3 and is_a_word(typed):
        return None
    for name in (name for name in han_names(statistics) if len(name) == len(typed)):
        differing = [pair for pair in zip(name, typed, strict=True) if pair[0] != pair[1]]
        if len(differing) == 1 and differing[0][0] in _alike(differing[0][1]):
            return name
    return None


def _guesses(run: str, plan: QueryPlan) -> Iterator[_Guess]:
    """Try the homophones of each character that breaks the run, or is in no dictionary word."""
    words = [word for word in dictionary_words_in(run) if len(word) > 1]
    if run in words:
        return
    absent = {at for at, pair in enumerate(bigrams(run)) if plan.grams.get(pair) == 0}
    found = [w.key for w in plan.whole_words if any(f.han and f.frequency for f in w.forms)]
    in_found_words = "".join(word for word in found if len(word) > 1)
    stray = [char not in STOP_WORDS and char not in "".join(words) for char in run]
    for at, char in enumerate(run):
        beside = absent & {at - 1, at}
        is_only_break = bool(absent) and beside == absent and char not in in_found_words
        starts = [start for start in sorted(beside) if stray[start] and stray[start + 1]]
        for other in _alike(char) if is_only_break or starts else ():
            meant = run[:at] + other + run[at + 1 :]
            if is_only_break:
                yield _Guess(run, meant, substring_node(meant), True)
            for word in filter(is_a_word, (meant[start : start + 2] for start in starts)):
                yield _Guess(run, meant, Term(fields.WORDS, word), False)


def _alike(char: str) -> list[str]:
    """List the other characters that share a reading with one."""
    others = (other for sound in sounds_of(char) for other in words_with_sound(sound))
    return [other for other in others if len(other) == 1 and other != char]
