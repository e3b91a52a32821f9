"""One wording of a query, ranked as deep as it is asked to be."""

from ....schemas.request import SearchRequest
from ...index.record_terms import DocKey, RecordTerms
from ..query.phrases import has_phrases
from ..ranking.blend import Blend
from ..ranking.candidate import Candidate
from ..ranking.ranker import Ranker, Ranking, RankingInput
from .collapse import HitGroup, group_candidates

# How many hits the first look at the index is for, whatever K is.
FIRST_HITS = 10
# How far down the ranking to look for records that reach `min_coverage`.
_MAX_DEPTH_FOR_COVERAGE = 2_000


class Attempt:
    """Ranks one wording for its first hits, and keeps its work in case more are wanted."""

    ranking: Ranking

    def __init__(
        self, request: SearchRequest, given: RankingInput, ranker: Ranker, warnings: list[str]
    ) -> None:
        self.request, self.given, self.ranker = request, given, ranker
        self._has_phrases: dict[DocKey, bool] = {}
        self.groups = self.ranked(FIRST_HITS)
        self.warnings = warnings + self.ranking.warnings
        # What the wording said, and what was searched for in its place.
        self.substitutions: dict[str, str] = {}

    def ranked(self, wanted: int) -> list[HitGroup]:
        """Retrieve and score, deeper for as long as there are too few groups. There may be more."""
        depth = wanted * 2
        while True:
            self.ranking = self.ranker.rank(depth)
            candidates = self.qualifying(self.ranking.candidates)
            groups = (
                group_candidates(candidates)
                if self.request.collapse
                else [HitGroup(c, [c]) for c in candidates]
            )
            gave_up = self.request.min_coverage and depth >= _MAX_DEPTH_FOR_COVERAGE
            if len(groups) >= wanted or self.ranking.exhausted or gave_up:
                return groups
            depth *= 3

    def qualifying(self, candidates: list[Candidate]) -> list[Candidate]:
        """Keep the candidates with enough coverage and every exact phrase."""
        kept = [c for c in candidates if round(c.coverage, 4) >= self.request.min_coverage]
        if not (phrases := self.given.plan.phrases):
            return kept
        verdicts = self._has_phrases
        if keys := [c.record.key for c in kept if c.record.key not in verdicts]:
            for key, record in zip(keys, self.given.reader.records(keys), strict=True):
                verdicts[key] = has_phrases(record, phrases)
        return [candidate for candidate in kept if verdicts[candidate.record.key]]

    def score(self, record: RecordTerms) -> Candidate | None:
        """Score a record that the ranker did not reach, or return None if it is no hit."""
        # Another ranker's scores are on another scale, so it shows only what it ranked.
        candidate = self.ranker.score(record) if isinstance(self.ranker, Blend) else None
        return candidate if candidate and self.qualifying([candidate]) else None
