"""What one record has of a query: counts of each form, and where the words stand."""

from collections import defaultdict
from itertools import compress, count
from typing import NamedTuple

from ..index.documents import Analysed
from .plan import LITERAL, Form, Plan, Word
from .tuning import TUNING


class Match(NamedTuple):
    form: Form
    frequency: float
    in_name: bool


class Evidence(NamedTuple):
    # By the word's place in `Plan.words`.
    matches: dict[int, list[Match]]
    # (position in the record, place of the word), in the record's order.
    positions: list[tuple[int, int]]
    han: str

    def literal(self, place: int) -> bool:
        return any(match.form.origin == LITERAL for match in self.matches.get(place, ()))


class Matcher:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._forms: list[tuple[int, Form]] = []
        self._by_first_term: defaultdict[str, list[tuple[int, int, list[str]]]] = defaultdict(list)
        self._substrings: list[tuple[int, str]] = []
        for place, word in enumerate(plan.words):
            for form in word.forms:
                slot = len(self._forms)
                self._forms.append((place, form))
                self._by_first_term[form.terms[0]].append((slot, place, list(form.terms[1:])))
                if form.as_substring:
                    self._substrings.append((slot, form.terms[0]))
        self._place_of = {word.key: place for place, word in enumerate(plan.words)}

    def examine(self, record: Analysed) -> Evidence:
        tokens = record.words[0].split()
        name_length = len(tokens)
        tokens += record.words[1].split()
        tokens += record.words[2].split()
        counts: dict[int, float] = {}
        in_name = set()
        positions = []
        by_first_term = self._by_first_term
        for at in compress(count(), map(by_first_term.__contains__, tokens)):
            for slot, place, rest in by_first_term[tokens[at]]:
                if not rest or tokens[at + 1 : at + 1 + len(rest)] == rest:
                    counts[slot] = counts.get(slot, 0) + 1
                    positions.append((at, place))
                    if at < name_length:
                        in_name.add(slot)
        han = "".join(record.han)
        if han:
            for slot, text in self._substrings:
                if anywhere := han.count(text):
                    as_word = counts.get(slot, 0)
                    counts[slot] = as_word + TUNING.inside * (anywhere - as_word)
                    if len(text) > 1 and text in record.han[0]:
                        in_name.add(slot)
        matches: dict[int, list[Match]] = {}
        for slot, frequency in counts.items():
            place, form = self._forms[slot]
            matches.setdefault(place, []).append(Match(form, frequency, slot in in_name))
        return Evidence(matches, positions, han)

    def makes_a_hit(self, evidence: Evidence) -> bool:
        """A whole word of the query in any form, or every part of one in translation."""
        words = self._plan.words
        if any(words[place].part_of is None for place in evidence.matches):
            return True
        return any(
            all(
                any(not m.form.han for m in evidence.matches.get(self._place_of.get(p.key, -1), ()))
                for p in word.parts
            )
            for word in words
            if is_translated_by_parts(word)
        )


def is_translated_by_parts(word: Word) -> bool:
    return word.han and len(word.parts) > 1
