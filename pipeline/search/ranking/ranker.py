"""What every ranker is given, and what it gives back."""

from dataclasses import field
from typing import TYPE_CHECKING, Protocol

from ....analyzers.analyzer import Analyzer
from ....schemas.query import Node
from ....schemas.quick_classes import dataclass
from ...index.engine import IndexReader
from ..parameters import Parameters
from ..query.demotion import Demotion
from ..query.plan import QueryPlan
from ..query.statistics import Statistics
from .candidate import Candidate
from .scoring import Scorer

if TYPE_CHECKING:
    from ....schemas.runs import Cost


@dataclass(eq=False)
class RankingInput:
    """One planned query, and the index as its caller sees it."""

    plan: QueryPlan
    # Permissions, filters and quoted phrases. A ranker applies it before it cuts to a depth.
    allowed: Node
    reader: IndexReader
    analyzer: Analyzer
    statistics: Statistics
    parameters: Parameters
    scorer: Scorer
    demotion: Demotion


@dataclass(eq=False)
class Ranking:
    """A ranker's answer."""

    # Best first.
    candidates: list[Candidate]
    # Whether asking for more would find none.
    exhausted: bool
    ranker_used: str
    # False if some records could not be ranked as asked, for lack of their vectors.
    complete: bool = True
    # What it cost to embed the query, if that was done.
    cost: "Cost | None" = None
    warnings: list[str] = field(default_factory=list)


class Ranker(Protocol):
    """Ranks for one query. It keeps its work, since it may be asked again for more."""

    def rank(self, depth: int) -> Ranking:
        """Return about `depth` candidates or more, if there are so many."""

    def considered(self) -> Node:
        """Match the records that the ranker has to give a score to."""
