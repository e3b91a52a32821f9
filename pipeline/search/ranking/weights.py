"""What each form of each query word is worth, among Chinese records and among the others."""

import math
from collections.abc import Iterable, Iterator

from ....analyzers.compact import name_text, term_codes
from ....analyzers.lexicon.store import everyday_use
from ....analyzers.lexicon.word_lists import COMMON_WORDS
from ..parameters import Parameters
from ..query.plan import COMPOUND, LITERAL, RELATED, Form, QueryPlan, Word
from ..query.statistics import Statistics

# A word that jieba's corpus has this often starts to lose weight, down to the least.
_EVERYDAY_FROM = 100
_LEAST_WEIGHT = 0.2
_MOST_WEIGHT = 2.0


class WeightedForm:
    """One form of one query word, with what a match of it is worth."""

    __slots__ = (
        *("word", "word_index", "form", "idf", "weight", "covers"),
        *("literal", "makes_a_hit", "codes", "name_text"),
    )

    def __init__(self, word: Word, word_index: int, form: Form, idf: float, weight: float) -> None:
        self.word, self.word_index, self.form = word, word_index, form
        self.idf, self.weight = idf, weight
        # The share of the query that it covers: in another record, and in a Chinese one.
        self.covers = (0.0, 0.0)
        self.literal = form.origin in (LITERAL, COMPOUND)
        self.makes_a_hit = False
        self.codes = term_codes(form.terms)
        self.name_text = name_text(form.terms).encode(errors="replace")


class Weights:
    """The weights of one query. Pairs are indexed by whether a record is Chinese."""

    def __init__(self, plan: QueryPlan, statistics: Statistics, parameters: Parameters) -> None:
        self._statistics, self._parameters = statistics, parameters
        self._word_weights = {word: self._word_weight(word) for word in plan.words}
        self.forms = [f for index, word in enumerate(plan.words) for f in self._forms(index, word)]
        self.grams = {gram: statistics.idf(True, n) for gram, n in plan.grams.items() if n}

        whole = plan.whole_words
        needs = [{w: self._coverage_weight(w, chinese) for w in whole} for chinese in (False, True)]
        totals = [sum(side.values()) or 1.0 for side in needs]
        self._shares = [{w: n / totals[c] for w, n in needs[c].items()} for c in (0, 1)]
        self._has_parts = len(whole) < len(plan.words)
        for weighted in self.forms:
            weighted.covers = self._covers(weighted)

        # The weight of the whole query, in its own language.
        self.total = totals[plan.chinese]
        # Records are compared by the share that they earn of what their language could earn, so a
        # stray literal word cannot bury a page that answers in the other language.
        other = self.total / totals[not plan.chinese]
        other *= parameters.other_language if plan.is_question else 1
        for_grams = parameters.grams_in_translation * self._grams_per_word()
        self.scale = (other * (1 + for_grams), 1.0) if plan.chinese else (1.0, other)

    def _word_weight(self, word: Word) -> float:
        parameters = self._parameters
        tenfolds = math.log10(max(everyday_use(word.key) / _EVERYDAY_FROM, 1))
        weight = max(1 - parameters.everyday_use * tenfolds, _LEAST_WEIGHT)
        weight *= parameters.common_word if word.text.lower() in COMMON_WORDS else 1
        weight *= parameters.part_of_a_word if word.part_of else 1
        return min(weight * (1 + parameters.repeat * word.repeats), _MOST_WEIGHT)

    def _forms(self, index: int, word: Word) -> Iterator[WeightedForm]:
        """Weigh the forms of a word that some record has."""
        idf_of, parameters = self._statistics.idf, self._parameters
        literal = max(form.frequency for form in word.forms if form.origin in (LITERAL, COMPOUND))
        pooled = [idf_of(han, _pooled_frequency(word, han)) for han in (False, True)]
        for form in word.forms:
            if not form.frequency:
                continue
            idf = idf_of(form.han, literal if form.origin == LITERAL else form.frequency)
            if form.origin != LITERAL:
                # A rare synonym or translation of a common word is not a rare match.
                pooling = 1 if form.han == word.han else parameters.pooling
                idf -= pooling * max(idf - pooled[form.han], 0)
            weight = idf * form.trust * self._word_weights[word]
            weighted = WeightedForm(word, index, form, idf, weight)
            trusted = form.origin != RELATED and form.trust >= parameters.hit_trust
            weighted.makes_a_hit = trusted and not word.part_of
            yield weighted

    def _coverage_weight(self, word: Word, chinese: bool) -> float:
        """Return how much a word counts toward coverage, among Chinese records or the others.

        A word that no record there has counts most.
        """
        statistics = self._statistics
        han = chinese and any(form.han for form in word.forms)
        frequency = _pooled_frequency(word, han)
        if han == word.han:
            own = (f.frequency for f in word.forms if f.han == han and f.origin != RELATED)
            frequency = max(own, default=0)
        records = statistics.with_han if chinese and (han or not frequency) else statistics.records
        rarity = math.log((records + 1) / (min(frequency, records) + 1)) + 0.5
        return self._word_weights[word] * rarity

    def _covers(self, weighted: WeightedForm) -> tuple[float, float]:
        parameters, word = self._parameters, weighted.word
        share = min(weighted.form.trust / parameters.full_trust, 1)
        if whole := word.part_of:
            share = min(share, parameters.covered_by_a_character) if _is_lone(word) else share
            share *= parameters.covered_by_parts / len(whole.parts)
        other, chinese = (share * side.get(whole or word, 0) for side in self._shares)
        return other, chinese

    def _grams_per_word(self) -> float:
        """Return what a Chinese record can earn by Han grams, which translations do not have."""
        typed = [f for f in self.forms if f.form is f.word.forms[0]]
        by_words = sum(weighted.weight for weighted in typed)
        by_grams = sum(self.grams.values()) * self._parameters.gram
        return min(by_grams / by_words, 3.0) if by_words else 0.0

    def share(self, word: Word, chinese: bool) -> float:
        """Return a whole word's share of the query, among Chinese records or the others."""
        return self._shares[chinese][word]

    def coverage(self, counts: Iterable[tuple[WeightedForm, float]], chinese: bool) -> float:
        """Return the share of the query that some forms cover, given how often each occurs."""
        best: dict[Word, float] = {}
        for weighted, count in counts:
            share, word = weighted.covers[chinese], weighted.word
            # Any long Chinese page has most characters inside some word.
            if count < 1 and _is_lone(word) and len(self._word_weights) > 1 and not word.part_of:
                share *= self._parameters.covered_by_a_character
            if share > best.get(word, 0):
                best[word] = share
        if not self._has_parts:
            return min(sum(best.values()), 1.0)
        wholes: dict[Word, float] = {}
        for word, share in best.items():
            whole = word.part_of or word
            wholes[whole] = min(wholes.get(whole, 0) + share, self._shares[chinese][whole])
        return min(sum(wholes.values()), 1.0)


def _is_lone(word: Word) -> bool:
    return len(word.key) == 1 and word.han


def _pooled_frequency(word: Word, han: bool) -> float:
    """Estimate how many records have the word in some form of one script."""
    return sum([min(form.trust, 1) * form.frequency for form in word.forms if form.han == han])
