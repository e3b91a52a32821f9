"""Whether a search has probably found no answer."""

import math

from ....analyzers.language import is_chinese
from ..query.missing import is_proper, missing_words, would_be_found
from ..query.plan import Word
from ..ranking.candidate import Candidate
from ..ranking.ranker import RankingInput

# The best hit's lead is measured over this many hits after it.
_RUNNERS_UP = 4
_MOST = 0.45


def is_weak(best: list[Candidate], given: RankingInput) -> bool:
    """Tell whether the first of the best candidates is probably not an answer.

    It probably is one if it has the whole query, or if its words put it well ahead of the next few.
    A query that nothing answers finds many records that are all about as poor. The lead must be
    longer if no page has the query's subject, and no lead makes up for a name such as COBOL,
    or for a subject that is about half of the query.
    """
    parameters, scorer = given.parameters, given.scorer
    if not best or best[0].coverage >= parameters.weak_coverage:
        return False
    subjects = _missing_subjects(best[0], given)
    if any(is_proper(word) or share > _MOST for word, share in subjects.items()):
        return True
    first, *rest = [scorer.match_score(candidate) for candidate in best[: 1 + _RUNNERS_UP]]
    lead = (first - sum(rest) / _RUNNERS_UP) / scorer.weights.scale[is_chinese(best[0].record.lang)]
    lead *= max(best[0].coverage, best[0].word_coverage) ** parameters.coverage_power
    needed = parameters.weak_lead_without_subject if subjects else parameters.weak_lead
    return bool(lead < needed * math.log(given.statistics.records + 2))


def _missing_subjects(best: Candidate, given: RankingInput) -> dict[Word, float]:
    """Weigh what the query is largely about and no record has. A tool need not name its input."""
    if best.record.kind != "page":
        return {}
    chinese, weights = is_chinese(best.record.lang), given.scorer.weights
    return {
        word: share
        for word in missing_words(given.plan)
        if (share := weights.share(word, chinese)) >= given.parameters.weak_subject_share
        and would_be_found(word, given.plan, chinese)
    }
