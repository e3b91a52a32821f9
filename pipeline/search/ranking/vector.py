"""The rankers `vector` and `hybrid`. They need numpy.

The search is exact: one matrix product over every vector. Means and deviations are over the records
that pass the permissions and filters, so no hidden vector affects a score. In `hybrid`, coverage is
the larger of the share of the query's words and a figure that rises from 0 at `min_similarity` to
the weak threshold at `confident_similarity`.
"""

import math
from collections.abc import Callable
from functools import cached_property

from ....schemas.query import EVERYTHING, Node
from ....schemas.runs import Cost
from ....schemas.settings import EmbeddingSettings
from ...models.embedder import EndpointError
from ...models.vector_cache import CacheError
from .blend import Blend
from .candidate import Candidate, best_first
from .ranker import Ranking, RankingInput
from .similarity import Similarities, VectorTable

# How many keyword scores their deviation is taken from. The other records count as zero.
_POOL = 30
_INCOMPLETE = "Some records have no vectors yet, so only keywords can find them. Run `mulu sync`."


class Vector:
    """Ranks by the cosine of the query to a record's best chunk."""

    def __init__(
        self,
        given: RankingInput,
        settings: EmbeddingSettings,
        table: Callable[[], VectorTable],
        unembedded: tuple[str, ...],
    ) -> None:
        self._given, self._settings, self._table = given, settings, table
        # The sources that say `embed = false`.
        self._unembedded, self._cost = unembedded, Cost()

    @cached_property
    def _similarities(self) -> Similarities:
        return Similarities(
            self._given, self._table(), self._settings, self._unembedded, self._cost
        )

    def considered(self) -> Node:
        """See `Ranker`."""
        return EVERYTHING

    def rank(self, depth: int) -> Ranking:
        """See `Ranker`."""
        if not self._given.plan.text.strip():
            return Ranking([], True, "vector")
        records, exhausted = self._similarities.top(depth, self._settings.min_similarity)
        candidates = list(map(self._given.scorer.matched, records))
        for candidate in candidates:
            self._add_similarity(candidate, lambda similarity: similarity)
        return self._ranking(best_first(candidates), exhausted, "vector")

    def _ranking(self, candidates: list[Candidate], exhausted: bool, name: str) -> Ranking:
        complete = self._similarities.complete
        return Ranking(
            candidates, exhausted, name, complete, self._cost, [_INCOMPLETE] * (not complete)
        )

    def _add_similarity(self, candidate: Candidate, score_of: Callable[[float], float]) -> bool:
        """Add a candidate's similarity to its score and its coverage, if it has vectors."""
        if (found := self._similarities.of(candidate.record)) is None:
            return False
        similarity, candidate.chunk_similarities = found
        candidate.add((score_of(similarity), "vector", f"cosine {similarity:.3f}", None))
        # Nothing at the floor, and just enough not to be weak at `confident_similarity`.
        floor, confident = self._settings.min_similarity, self._settings.confident_similarity
        way = (similarity - floor) / (confident - floor)
        candidate.meaning_coverage = min(1.0, self._given.parameters.weak_coverage * way)
        return True


class Hybrid(Vector):
    """Adds similarity to `blend`'s score, each measured in its own standard deviations.

    The deviation is that of what words earn. So similarity reorders records that match about
    equally, but seldom outweighs a name that is the query, or every word as it was typed.
    """

    def __init__(
        self,
        given: RankingInput,
        settings: EmbeddingSettings,
        table: Callable[[], VectorTable],
        unembedded: tuple[str, ...],
    ) -> None:
        super().__init__(given, settings, table, unembedded)
        self._blend = Blend(given)
        self._failure: str | None = None
        self._unit: float | None = None

    def rank(self, depth: int) -> Ranking:
        """See `Ranker`."""
        if not self._can_use_vectors():
            ranking = self._blend.rank(depth)
            ranking.ranker_used, ranking.cost = "blend" if self._failure else "hybrid", self._cost
            ranking.warnings += [self._failure] if self._failure else []
            return ranking
        given, depth = self._given, max(depth, _POOL)
        values = self._similarities.values.copy()
        values.sort()  # so that the last digits of the sums do not depend on the engine's order
        candidates, keywords_exhausted = self._blend.scored(depth)
        if self._unit is None:
            self._unit = given.parameters.vector * self._keyword_deviation(candidates)
        mean, per_cosine = float(values.mean()), self._unit / (float(values.std()) or 1.0)

        def score_of(similarity: float) -> float:
            return per_cosine * max(similarity - mean, 0)

        records, exhausted = self._similarities.top(depth, self._settings.min_similarity)
        found = {candidate.record.key for candidate in candidates}
        for record in records:
            if record.key not in found:
                candidates.append(self._blend.score(record) or given.scorer.matched(record))
                candidates[-1].demoted = given.demotion.applies(record.source, record.path)
        for candidate in candidates:
            if not self._add_similarity(candidate, score_of):
                # Taken to be as similar as its words suggest, or a new page would sink.
                guess = min(
                    given.parameters.vector * candidate.score, score_of(float(values.max()))
                )
                candidate.add((guess, "vector", "not embedded", None))
        ordered = self._blend.ordered(candidates)
        return self._ranking(ordered, exhausted and keywords_exhausted, "hybrid")

    def _can_use_vectors(self) -> bool:
        """Embed the query if that has not been tried yet. A failure leaves the keywords."""
        if self._failure or not self._given.plan.text.strip():
            return False
        try:
            return len(self._similarities.values) > 0
        except (EndpointError, CacheError) as error:
            self._failure = f"These results are from keywords alone. {error}"
            return False

    def _keyword_deviation(self, candidates: list[Candidate]) -> float:
        """Measure the spread of what words earn, without the multiples of the query's weight."""
        scores = sorted((candidate.match_score for candidate in candidates), reverse=True)[:_POOL]
        records = self._similarities.allowed
        variance = sum(score**2 for score in scores) / records - (sum(scores) / records) ** 2
        return math.sqrt(variance) if variance > 1e-9 else 1.0
