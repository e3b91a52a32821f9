"""`blend`'s score of one record, term by term."""

from collections.abc import Iterator
from typing import NamedTuple

from ...analyzers.chinese import bigrams
from ...analyzers.language import is_chinese
from ...analyzers.word_lists import STOP_WORDS
from ...schemas import fields
from ..index.documents import Analysed
from .evidence import Evidence
from .plan import LITERAL, Form, Plan, Word
from .statistics import Statistics
from .tuning import TUNING


class Item(NamedTuple):
    """One addend of a score."""

    share: float
    field: str
    term: str
    idf: float | None = None
    stands_for: str | None = None
    origin: str = LITERAL


class Scorer:
    def __init__(self, plan: Plan, statistics: Statistics) -> None:
        self._plan, self._statistics = plan, statistics
        self.form_idf: list[dict[Form, float]] = [self._form_idfs(word) for word in plan.words]
        # Each word's weight among Chinese records (True) and among the others (False).
        self._weights = {
            side: [self._weight(w, side) for w in plan.words] for side in (True, False)
        }
        self._totals = {
            side: sum(x for x, w in zip(weights, plan.words, strict=True) if not w.part_of) or 1.0
            for side, weights in self._weights.items()
        }
        own = plan.chinese
        other = TUNING.other if own else TUNING.other_zh
        self._scale = {own: 1.0, not own: self._totals[own] / self._totals[not own]}
        self._other = other
        self.grams = self._gram_idfs()
        self._words = {word.text.casefold() for word in plan.words}

    def _pooled(self, word: Word, han: bool) -> float:
        frequency = self._statistics.frequency
        return sum(f.trust * frequency(f) for f in word.forms if f.han == han)

    def _form_idfs(self, word: Word) -> dict[Form, float]:
        statistics = self._statistics
        idfs = {}
        literal = max(statistics.frequency(f) for f in word.forms if f.origin == LITERAL)
        for form in word.forms:
            if form.origin == LITERAL:
                idfs[form] = statistics.idf(form.han, literal)
                continue
            own = statistics.idf(form.han, statistics.frequency(form))
            pooled = min(own, statistics.idf(form.han, self._pooled(word, form.han)))
            idfs[form] = pooled if form.han == word.han else own + TUNING.pooled * (pooled - own)
        return idfs

    def _weight(self, word: Word, chinese: bool) -> float:
        statistics = self._statistics
        han = chinese and any(form.han for form in word.forms)
        if han == word.han:
            frequency = max(
                statistics.frequency(f) for f in word.forms if f.han == han or f.origin == LITERAL
            )
        else:
            frequency = self._pooled(word, han)
        records = statistics.with_han if chinese and (han or not frequency) else statistics.records
        import math

        idf = math.log((records + 1) / (min(frequency, records) + 1)) + 0.5
        return word.weight * idf * (1 if frequency else TUNING.absent)

    def _gram_idfs(self) -> dict[str, float]:
        runs = self._plan.runs
        grams = {g: 1.0 for run in runs for g in bigrams(run) if g not in STOP_WORDS}
        grams |= {c: TUNING.char for run in runs for c in run if c not in STOP_WORDS}
        idfs = {gram: weight * self._statistics.gram_idf(gram) for gram, weight in grams.items()}
        return {gram: idf for gram, idf in idfs.items() if idf}

    def coverage(self, record: Analysed, evidence: Evidence) -> float:
        side = is_chinese(record.lang)
        weights, words = self._weights[side], self._plan.words
        covered: dict[Word, float] = {}
        for place, matches in evidence.matches.items():
            trust = min(1.0, max(match.form.trust for match in matches) / 0.75)
            word = words[place]
            if word.part_of:
                covered[word.part_of] = (
                    covered.get(word.part_of, 0) + trust / len(word.part_of.parts) * 0.8
                )
            else:
                covered[word] = covered.get(word, 0) + trust
        total = sum(
            min(covered[w], 1.0) * x for w, x in zip(words, weights, strict=True) if w in covered
        )
        return min(1.0, total / self._totals[side])

    def items(self, record: Analysed, evidence: Evidence, coverage: float) -> list[Item]:
        side = is_chinese(record.lang)
        relative = record.length / self._statistics.average_length[record.kind, side]
        norm = TUNING.k1 * (1 - TUNING.b + TUNING.b * relative)
        scale = self._scale[side] * (coverage + 0.05) ** TUNING.cover
        if record.navigation:
            scale *= TUNING.navigation
        items = []
        strength = {}
        for place, matches in evidence.matches.items():
            word, idfs = self._plan.words[place], self.form_idf[place]
            values = [
                idfs[m.form]
                * m.form.trust**TUNING.trust_power
                * (self._other if m.form.han != word.han else 1)
                for m in matches
            ]
            value, best = max(
                zip(values, matches, strict=True),
                key=lambda vm: vm[0] * vm[1].frequency / (vm[1].frequency + norm),
            )
            frequency = best.frequency + TUNING.extra * sum(
                m.frequency * m.form.trust
                for m in matches
                if m is not best and m.form.origin != LITERAL
            )
            strength[place] = weight = value * word.weight * scale
            form = best.form
            about = (
                form.text,
                idfs[form],
                None if form.origin == LITERAL else word.text,
                form.origin,
            )
            items.append(
                Item(
                    weight * (TUNING.k1 + 1) * frequency / (frequency + norm),
                    fields.WORDS.name,
                    *about,
                )
            )
            if named := [v for v, m in zip(values, matches) if m.in_name]:
                items.append(
                    Item(max(named) * word.weight * scale * TUNING.name, fields.NAME.name, *about)
                )
        if han := evidence.han:
            for gram, idf in self.grams.items():
                if frequency := han.count(gram):
                    saturated = (TUNING.k1 + 1) * frequency / (frequency + norm)
                    share = idf * scale * (TUNING.gram_idf + TUNING.gram_bm25 * saturated)
                    items.append(Item(share, fields.GRAMS.name, gram, idf))
        if len(strength) > 1:
            items += self._nearness(evidence, strength)
        for signal in record.structured:
            if signal.partition(":")[2] in self._words and TUNING.structured:
                idf = self._statistics.structured_idf(signal)
                items.append(
                    Item(idf * scale * TUNING.structured, fields.STRUCTURED.name, signal, idf)
                )
        return items

    def _nearness(self, evidence: Evidence, strength: dict[int, float]) -> Iterator[Item]:
        words = self._plan.words
        positions = evidence.positions
        pairs = set()
        for (at, first), (next_at, second) in zip(positions, positions[1:]):
            if (
                0 < next_at - at <= TUNING.gap
                and abs(second - first) == 1
                and (second > first or TUNING.unordered)
            ):
                pairs.add(min(first, second))
        for place in sorted(pairs):
            share = TUNING.pair * min(strength[place], strength[place + 1])
            yield Item(share, "adjacent", f"{words[place].text} {words[place + 1].text}")
        if TUNING.window:
            inside = dict.fromkeys(strength, 0)
            best = total = 0.0
            start = 0
            for at, place in positions:
                if not inside[place]:
                    total += strength[place]
                inside[place] += 1
                while positions[start][0] <= at - TUNING.span:
                    gone = positions[start][1]
                    inside[gone] -= 1
                    if not inside[gone]:
                        total -= strength[gone]
                    start += 1
                if total > best:
                    best = total
            yield Item(best * TUNING.window, "passage", "words close together")
