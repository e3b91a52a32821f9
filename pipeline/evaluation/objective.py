"""What a fit maximizes: the mean nDCG@10 of some examples, under given ranking constants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import log2
from typing import Any, NamedTuple

from ..index.record_terms import RecordTerms
from ..search.parameters import Parameters
from ..search.ranking.blend import Blend
from ..search.ranking.ranker import RankingInput
from ..search.ranking.scoring import Scorer
from ..search.results.collapse import group_candidates
from .datasets.examples import Example
from .retrieval.cases import search
from .statistics import paired_difference

_K = 10
# A shortlist reaches down to an answer at this place, and has this many wrong records below it.
_DEEPEST_ANSWER = 20
_RIVALS_BELOW = 4


class Measured(NamedTuple):
    """One example's result in a full search, and the records that decided it."""

    ndcg: float
    given: RankingInput
    shortlist: list[RecordTerms]


class Objective:
    """The mean nDCG@10 of some examples, in which each group has the same weight."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        sizes = Counter(example.group for example in examples)
        self._weights = [1 / sizes[example.group] / len(sizes) for example in examples]

    def measure(self, parameters: Parameters) -> list[Measured]:
        """Search for every example."""
        return [_measure(example, parameters) for example in self.examples]

    def mean(self, measured: Sequence[Measured]) -> float:
        """Return the weighted mean of the examples' nDCG@10."""
        return sum(m.ndcg * weight for m, weight in zip(measured, self._weights, strict=True))

    def estimate(self, parameters: Parameters, measured: Sequence[Measured]) -> float:
        """Estimate the mean under other constants, by scoring only the shortlists again.

        This is several times quicker than searching, but blind to the records that are not on a
        shortlist, and to the constants that go into a query's plan.
        """
        rows = zip(self.examples, measured, self._weights, strict=True)
        return sum(_rescore(example, m, parameters) * weight for example, m, weight in rows)

    def measure_if_better(
        self, parameters: Parameters, best: Sequence[Measured], least_gain: float
    ) -> list[Measured] | None:
        """Measure, unless the gain on `best` is too small. Give up early if there is none."""
        checkpoints = (len(best) // 4, len(best) // 2) if len(best) >= 200 else ()
        measured: list[Measured] = []
        gain = 0.0
        for example, weight, old in zip(self.examples, self._weights, best, strict=True):
            measured.append(_measure(example, parameters))
            gain += (measured[-1].ndcg - old.ndcg) * weight
            if len(measured) in checkpoints and gain <= 0:
                return None
        return measured if gain >= least_gain else None

    def difference(self, ours: Sequence[Measured], theirs: Sequence[Measured]) -> dict[str, Any]:
        """Return the difference of two weighted means, with its interval."""
        scale = [weight * len(self._weights) for weight in self._weights]
        sides = ([m.ndcg * f for m, f in zip(side, scale, strict=True)] for side in (ours, theirs))
        return paired_difference(*sides)


def _measure(example: Example, parameters: Parameters) -> Measured:
    example.dataset.parameters = parameters
    found = search(example.dataset, example.case.query, "blend", _K)
    records = [candidate.record for candidate in found.attempts[0].ranking.candidates]
    right = [example.case.is_among([_label(example, record)]) for record in records]
    shortlist = []
    if any(right[:_DEEPEST_ANSWER]):
        last = max(place for place, is_right in enumerate(right[:_DEEPEST_ANSWER]) if is_right)
        shortlist = records[: last + 1 + _RIVALS_BELOW]
    hits = [group.shown.record for group in found.groups]
    return Measured(_ndcg(example, hits), found.attempts[0].given, shortlist)


def _rescore(example: Example, measured: Measured, parameters: Parameters) -> float:
    if not measured.shortlist:
        return 0.0
    scorer = Scorer(measured.given.plan, measured.given.statistics, parameters)
    blend = Blend(replace(measured.given, parameters=parameters, scorer=scorer))
    ranked = blend.ordered([c for c in map(blend.score, measured.shortlist) if c])
    if example.dataset.collapse:
        ranked = [group.shown for group in group_candidates(ranked)]
    return _ndcg(example, [candidate.record for candidate in ranked])


def _label(example: Example, record: RecordTerms) -> str:
    return example.dataset.labels.get(record.id, record.id)


def _ndcg(example: Example, hits: list[RecordTerms]) -> float:
    def gain(grades: Sequence[int]) -> float:
        return sum(grade / log2(place + 2) for place, grade in enumerate(grades[:_K]))

    relevant = example.case.relevant
    ranked = example.case.credit(_label(example, record) for record in hits)
    ideal = sorted(relevant.values(), reverse=True)
    return gain([relevant.get(label, 0) for label in ranked]) / gain(ideal)
