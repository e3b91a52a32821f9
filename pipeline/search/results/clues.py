"""Where in a record the words of a query are, and what each says about the place of the answer."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from ....analyzers.folding import fold_han
from ....schemas.quick_classes import NamedTuple
from ....schemas.record import Record
from ..query.phrases import line_of_phrase
from ..query.plan import QueryPlan
from ..ranking.candidate import Candidate
from ..ranking.weights import WeightedForm, Weights

# The whole page is about a word of its title, so that says little about where to look.
_WORD_OF_THE_TITLE = 0.25
# Within one page, a word's rarity in the index counts for less than it does between pages.
_IDF_POWER = 0.5
_PHRASE_WEIGHT = 2.0
_LOCATED_OCCURRENCES = 500


class WordingMatch(NamedTuple):
    """What one wording of the query matched in a record."""

    candidate: Candidate
    plan: QueryPlan
    weights: Weights


class _Clue(NamedTuple):
    # The wording and the word that it stands for.
    word: tuple[int, int]
    weight: float
    # What a text with this form has, however it is inflected.
    stems: list[str]


class Clues(dict[int, float]):
    """The forms of query words that one record has. A set of them is a mask, with a bit for each.

    Look a mask up to get the sum of its words' weights, each in its best form.
    """

    def __init__(self, record: Record, wordings: Sequence[WordingMatch], effort: int) -> None:
        """`effort` is about how many occurrences of each wording are located, the rarest first."""
        self._effort = effort
        self._clues: list[_Clue] = []
        # The mask of each line of the body that has any.
        self.by_line: dict[int, int] = {}
        for number, wording in enumerate(wordings):
            self._find_words(number, wording, record, 1 / len(wordings))
            for index, phrase in enumerate(wording.plan.phrases, 1):
                if line := line_of_phrase(record.body, phrase):
                    stems = fold_han(phrase).lower().split()
                    self._add(_Clue((number, -index), _PHRASE_WEIGHT, stems), [line])
        self.everything = self[(1 << len(self._clues)) - 1]

    def _find_words(self, number: int, wording: WordingMatch, record: Record, share: float) -> None:
        passages = len(record.passages)
        matches, terms = wording.candidate.matches, wording.candidate.record
        ends, body_start = terms.line_ends(), terms.summary_end
        in_title = {form.word_index for form in matches.in_name}
        found: list[tuple[WeightedForm, set[int]]] = []
        lines_by_word: dict[int, set[int]] = {}
        left = self._effort
        for form, count in sorted(matches.counts.items(), key=lambda row: row[1] / row[0].weight):
            if count > left and found:
                continue
            left -= int(count)
            positions = matches.positions.get(form, [])
            if marks := form.form.marks:
                text = record.text.lower() if record.kind == "page" else ""
                lines = {line for mark in marks if mark in text for line in _lines_with(text, mark)}
            elif count > len(positions):
                lines = _lines_with(matches.han.split("\f", 2)[-1], form.form.terms[0])
            else:
                in_body = positions[bisect_left(positions, body_start) :][:_LOCATED_OCCURRENCES]
                lines = {bisect_right(ends, 2 * (at - body_start)) + 1 for at in in_body}
            if lines:
                found.append((form, lines))
                lines_by_word.setdefault(form.word_index, set()).update(lines)
        words = len(wording.plan.whole_words) or 1
        mean_idf, most_rarity = wording.weights.total / words, math.log(2 * passages + 3)
        for form, lines in found:
            word = form.word_index
            rarity = math.log(1 + (passages + 1) / (len(lines_by_word[word]) + 0.5)) / most_rarity
            weight = form.weight / form.idf * (form.idf / mean_idf) ** _IDF_POWER / words
            weight *= share * rarity * (_WORD_OF_THE_TITLE if word in in_title else 1)
            # A stem may end in another letter than its word: `copi` for copy.
            stems = [t if form.form.han else t[: max(len(t) - 1, 3)] for t in form.form.terms]
            self._add(_Clue((number, word), weight, [] if form.form.marks else stems), lines)

    def _add(self, clue: _Clue, lines: set[int] | list[int]) -> None:
        bit, by_line = 1 << len(self._clues), self.by_line
        self._clues.append(clue)
        for line in lines:
            by_line[line] = by_line.get(line, 0) | bit

    def __missing__(self, mask: int) -> float:
        best: dict[tuple[int, int], float] = {}
        left = mask
        while left:
            word, weight, _ = self._clues[bit := left.bit_length() - 1]
            if weight > best.get(word, 0):
                best[word] = weight
            left ^= 1 << bit
        total = self[mask] = sum(best.values())
        return total

    def within(self, folded_text: str, mask: int) -> int:
        """Narrow the mask of some lines down to the clues that a part of their text has."""
        left = mask
        while left:
            left ^= 1 << (bit := left.bit_length() - 1)
            for stem in self._clues[bit].stems:
                if stem not in folded_text:
                    mask &= ~(1 << bit)
        return mask


def _lines_with(text: str, needle: str) -> set[int]:
    lines, line = set(), 1
    for before in text.split(needle, _LOCATED_OCCURRENCES)[:-1]:
        line += before.count("\n")
        lines.add(line)
    return lines
