"""One order of hits from a query's wordings, which does not depend on how many are asked for."""

from .attempt import FIRST_HITS, Attempt
from .collapse import HitGroup, collapse_keys

_DEEPER = 3
# A wording's vote for a hit is its score as a share of the best one's, to this power.
_VOTE_POWER = 1.5
_LEAST_CONFIDENCE = 0.1


def best_groups(attempts: list[Attempt], wanted: int) -> list[HitGroup]:
    """Return the first groups.

    A deeper look may put its hits in another order. So each of a fixed series of depths only adds
    the hits that are new, after those before it.
    """
    count, found = FIRST_HITS, _fused(attempts, [attempt.groups for attempt in attempts])
    groups = found[:count]
    while len(groups) < wanted and len(found) >= count:
        count *= _DEEPER
        found = _fused(attempts, [attempt.ranked(count) for attempt in attempts])
        seen = {key for group in groups for key in _keys(group, attempts[0])}
        new = [group for group in found if seen.isdisjoint(_keys(group, attempts[0]))]
        for group in new[: count - len(groups)]:
            if (excess := group.shown.score - groups[-1].shown.score) > 0:
                group.shown.add((-excess, "later", "found by a deeper look", None))
            groups.append(group)
    return groups[:wanted]


def _keys(group: HitGroup, attempt: Attempt) -> list[str]:
    """List the keys that a group shares with any other group of the same page."""
    records = [candidate.record for candidate in group.ranked]
    shared = [key for r in records for key in collapse_keys(r)] if attempt.request.collapse else []
    return shared or [record.id for record in records]


def _fused(attempts: list[Attempt], rankings: list[list[HitGroup]]) -> list[HitGroup]:
    """Add up each page's votes. A wording counts by how much of it its best hit has."""
    if len(attempts) == 1:
        return rankings[0]
    by_key: dict[str, list[tuple[float, HitGroup]]] = {}
    pages: list[list[tuple[float, HitGroup]]] = []
    for number, groups in enumerate(rankings):
        for group in groups:
            best, keys = groups[0].shown, _keys(group, attempts[0])
            share = max(group.shown.score / best.score, 0) if best.score > 0 else 1
            if not (votes := next((by_key[key] for key in keys if key in by_key), [])):
                pages.append(votes)
            group.wording = number
            votes.append((share**_VOTE_POWER * max(best.coverage, _LEAST_CONFIDENCE), group))
            by_key.update(dict.fromkeys(keys, votes))
    unit = max((groups[0].shown.score for groups in rankings if groups), default=0)
    fused = []
    for votes in pages:
        # The first wording is the asker's own, so its language decides if it found the page.
        _, group = votes[0] if votes[0][1].wording == 0 else max(votes, key=lambda vote: vote[0])
        score = unit * (sum(vote for vote, _ in votes) / len(attempts)) ** (1 / _VOTE_POWER)
        group.shown.add((score - group.shown.score, "wordings", f"found by {len(votes)}", None))
        group.shown.match_score = score
        fused.append(group)
    return sorted(fused, key=lambda group: (-round(group.shown.score, 9), group.shown.record.id))
