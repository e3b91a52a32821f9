"""The rankers to compare `blend` with: plain BM25, and SSR's signals by index and by scan."""

import heapq
from collections import Counter
from collections.abc import Iterable

from ....analyzers.compact import term_codes
from ....analyzers.signals import ordered_signals, signal_weight, structured_signal
from ....schemas import fields
from ....schemas.query import EVERYTHING, Combined, Node, Scored, Term, any_of
from ....schemas.record import SIGNAL_PREFIXES
from ...index.engine import Search
from ...index.record_terms import DocKey, RecordTerms
from ..query.statistics import bm25_idf
from .candidate import best_first
from .ranker import Ranking, RankingInput

_K1, _B = 1.2, 0.75
# The engine rounds lengths and counts deleted documents, so its order is only nearly right.
_EXTRA_DEPTH = 20


class Bm25:
    """Words only, with all parts of a record as one field, and one set of statistics."""

    def __init__(self, given: RankingInput) -> None:
        self._given, statistics = given, given.statistics
        words = [word for word in given.plan.sequence if not word.stop]
        typed = [word.forms[0].terms for whole in words for word in (whole, *whole.parts)]
        terms = [Term(fields.WORDS, term) for terms in typed for term in terms]
        counts = zip(terms, statistics.count(terms), strict=True)
        self._idfs = {term: bm25_idf(statistics.records, n) for term, n in counts if n}
        self._average = sum(g.words for g in statistics.groups) / max(statistics.records, 1)

    def considered(self) -> Node:
        """See `Ranker`."""
        return any_of(self._idfs)

    def rank(self, depth: int) -> Ranking:
        """See `Ranker`."""
        given, limit = self._given, depth + _EXTRA_DEPTH
        clauses = tuple(Scored(term, idf, flat=False) for term, idf in self._idfs.items())
        quoted = (EVERYTHING,) if given.plan.phrases else ()  # a phrase makes a hit by itself
        (found,) = given.reader.search([Search(Combined(quoted, clauses), limit, given.allowed)])
        candidates = list(filter(given.scorer.is_hit, map(given.scorer.matched, found)))
        for candidate in candidates:
            codes = candidate.record.codes()
            norm = _K1 * (1 - _B + _B * candidate.record.length / (self._average or 1))
            for (_, term), idf in self._idfs.items():
                if count := codes.count(term_codes([term])):
                    candidate.add((idf * (_K1 + 1) * count / (count + norm), "words", term, idf))
        return Ranking(best_first(candidates), len(found) < limit, "bm25")


class Signals:
    """SSR's score: the sum of the weights of the signals that a record shares with the query."""

    def __init__(self, given: RankingInput) -> None:
        self._given, text = given, given.plan.text
        tokens = given.analyzer.terms(text.replace("\n", " ")).signal_tokens
        kept = ordered_signals([tokens])[: given.reader.summary.analysis.max_signals or None]
        # A value such as `application/pdf` or `user_id` is one word to whoever typed it.
        values = dict.fromkeys(tokens + [word for word in text.split() if not word.isalpha()])
        structured = {structured_signal(p, value) for value in values for p in SIGNAL_PREFIXES}
        self._signals = [Term(fields.SIGNALS, signal) for signal in kept]
        self._signals += [Term(fields.STRUCTURED, signal) for signal in sorted(structured)]

    def considered(self) -> Node:
        """See `Ranker`."""
        return any_of(self._signals)

    def rank(self, depth: int) -> Ranking:
        """See `Ranker`."""
        given = self._given
        weights = self._weights(given.statistics.count(self._signals))
        node = any_of(Scored(signal, weight) for signal, weight in weights.items())
        (found,) = given.reader.search([Search(node, depth, given.allowed, whole_tie=True)])
        return self._ranking(found, weights, depth, "signals")

    def _weights(self, frequencies: list[int]) -> dict[Term, float]:
        records, counts = (
            self._given.statistics.records,
            zip(self._signals, frequencies, strict=True),
        )
        return {signal: signal_weight(records, count) for signal, count in counts if count}

    def _ranking(
        self, found: Iterable[RecordTerms], weights: dict[Term, float], depth: int, name: str
    ) -> Ranking:
        """Take the best by score, then by the number of shared signals, then by id."""
        scored = []
        for record in found:
            has = record.signals()
            parts = [(w, s.field.name, s.text, w) for s, w in weights.items() if s.text in has]
            scored.append(
                (-round(sum(p[0] for p in parts), 9), -len(parts), record.id, parts, record)
            )
        candidates = []
        for *_, parts, record in heapq.nsmallest(depth, scored, key=lambda row: row[:3]):
            candidates.append(self._given.scorer.matched(record))
            candidates[-1].add(*parts)
        return Ranking(candidates, len(candidates) < depth, name)


class SignalsScan(Signals):
    """The same score with no posting list, to check `Signals`: it comes from the stored records."""

    def __init__(self, given: RankingInput, stored: dict[DocKey, frozenset[str]]) -> None:
        """`stored` has the signals of every record in the index."""
        super().__init__(given)
        self._stored = stored

    def considered(self) -> Node:
        """See `Ranker`."""
        return EVERYTHING

    def rank(self, depth: int) -> Ranking:
        """See `Ranker`."""
        given, wanted = self._given, {signal.text for signal in self._signals}
        visible = given.reader.keys(given.statistics.visible)
        shared = {key: wanted & self._stored[key] for key in visible}
        frequencies = Counter(text for texts in shared.values() for text in texts)
        weights = self._weights([frequencies[signal.text] for signal in self._signals])
        by_text = {signal.text: weight for signal, weight in weights.items()}
        allowed = filter(shared.get, given.reader.keys(given.allowed))
        scores = {key: sum(by_text[text] for text in shared[key]) for key in allowed}
        floor = min(heapq.nlargest(depth, scores.values()), default=0) - 1e-6
        found = given.reader.record_terms([key for key, score in scores.items() if score >= floor])
        return self._ranking(found, weights, depth, "signals-scan")
