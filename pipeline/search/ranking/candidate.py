"""A record on its way to becoming a hit."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from operator import itemgetter

from ....schemas.quick_classes import dataclass
from ...index.record_terms import RecordTerms
from .matching import Matches
from .weights import WeightedForm

# One addend of a score: its amount, its field, what earned it, and that term's IDF if it is text.
ScorePart = tuple[float, str, WeightedForm | str, float | None]
_MARGIN = 0.01
_AMOUNT = itemgetter(0)


@dataclass(eq=False)
class Candidate:
    """A record, what it has of the query, and its score."""

    record: RecordTerms
    matches: Matches
    # The share of the query's weight that it matched.
    word_coverage: float
    # Whether the query is exactly one of its names.
    named: bool
    # They add up to `score`.
    parts: list[ScorePart] = field(default_factory=list)
    score: float = 0.0
    # The part of the score that its words earned.
    match_score: float = 0.0
    # Whether it has every word as it was typed, and whether each stands by the next.
    literal: bool = False
    in_a_row: bool = False
    demoted: bool = False
    # The first line of each part of the body that has a vector, and its cosine to the query.
    chunk_similarities: Sequence[tuple[int, float]] = ()
    # What its vectors say of its coverage.
    meaning_coverage: float = 0.0
    # Its `word_coverage` without far-fetched translations, which only help to rank it.
    sure_coverage: float = 0.0

    @property
    def coverage(self) -> float:
        """The share of the query that it has, by its words or by its vectors."""
        return max(self.sure_coverage, self.meaning_coverage)

    @property
    def is_exact(self) -> bool:
        """Whether it has the query just as it was typed."""
        return self.named or (self.literal and self.in_a_row)

    def add(self, *parts: ScorePart) -> None:
        """Add to the score."""
        self.parts += parts
        self.score += sum(map(_AMOUNT, parts))

    def copy(self, record: RecordTerms, demoted: bool) -> "Candidate":
        """Make a candidate whose score can change apart, for this record or an identical one."""
        return Candidate(
            *(record, self.matches, self.word_coverage, self.named, self.parts[:]),
            *(self.score, self.match_score, self.literal, self.in_a_row, demoted),
            sure_coverage=self.sure_coverage,
        )


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort by score, and then by id."""
    return sorted(candidates, key=lambda c: (-round(c.score, 9), c.record.id))


def put_names_first(candidates: list[Candidate], query: str) -> None:
    """Raise the records whose name is exactly the query, by just enough to pass all the others."""
    named = [c for c in candidates if c.named and not c.demoted]
    others = [c.score for c in candidates if not c.named]
    if named and others and (gap := max(others) + _MARGIN - min(c.score for c in named)) > 0:
        for candidate in named:
            candidate.add((gap, "exact", query, None))


def put_demoted_below(candidates: list[Candidate], share_of_coverage: float) -> None:
    """Lower each demoted record below the current ones that have about as much of the query."""
    for candidate in filter(lambda c: c.demoted, candidates):
        enough = candidate.coverage * share_of_coverage
        rivals = [c.score for c in candidates if not c.demoted and c.coverage >= enough]
        if rivals and candidate.score >= (lowest := min(rivals)) > 0:
            # Just under the lowest, and in their own order.
            lowered = lowest * (1 - _MARGIN * lowest / candidate.score)
            candidate.add((lowered - candidate.score, "demoted", candidate.record.path, None))
