"""The routine syncs of a watcher share an entry of the ledger, so that saves do not flood it."""

from collections.abc import Iterable
from dataclasses import fields, replace
from itertools import takewhile
from typing import TypeVar

from ...schemas.runs import Cost, RecordChanges, Run
from .recovery import FINISHED

# The cause of a watcher's runs.
WATCH = "watch"
# The most paths that one entry lists.
_LISTED = 200
_NOT_SUMMED = {"index_bytes", "peak_rss_bytes", "stages"}
_Item = TypeVar("_Item")


def joinable(earlier: list[Run], run: Run) -> list[Run]:
    """Return the last entries that a run may be added to.

    They are the watcher's runs of the same day that had the same outcome. A sync of some paths
    joins only another such, so that the last full scan stays on record.
    """

    def is_alike(other: Run) -> bool:
        is_routine = other.cause == WATCH and other.kind == "sync" and other.outcome in FINISHED
        went_alike = other.outcome == run.outcome and (
            run.outcome == "ok" or other.problems == run.problems
        )
        fits = run.paths is None or (
            other.paths is not None and len({*other.paths, *run.paths}) <= _LISTED
        )
        same_series = other.started_by == run.started_by and other.started[:10] == run.started[:10]
        return is_routine and went_alike and fits and same_series

    if not is_alike(run):
        return []
    last = list(takewhile(is_alike, reversed(earlier)))[::-1]
    return last if run.paths is None else last[-1:]


def joined(runs: list[Run]) -> Run:
    """Make one entry of several. It has the id and the time of the last, and the sums of all."""
    last = runs[-1]
    # Each id stands where it was last saved, so that Health can show the latest saves first.
    ids = zip(*(run.changes.whole() for run in reversed(runs)), strict=True)
    changes = RecordChanges.of(*(_union(each[::-1] for each in lists)[::-1] for lists in ids))
    if changes.removed:
        from ...schemas.changes import keep_removals, net_changes

        keep_removals(changes, net_changes(runs))
    return replace(
        last,
        syncs=sum(run.syncs for run in runs),
        compacted=any(run.compacted for run in runs),
        added=sum(run.added for run in runs),
        updated=sum(run.updated for run in runs),
        removed=sum(run.removed for run in runs),
        moved=sum(run.moved for run in runs),
        problems=last.problems if last.paths is None else _union(run.problems for run in runs),
        new_problems=_union(run.new_problems for run in runs),
        cost=_total_cost([run.cost for run in runs]),
        changes=changes,
        paths=None if last.paths is None else _union(run.paths or [] for run in runs),
    )


def _union(lists: Iterable[list[_Item]]) -> list[_Item]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _total_cost(costs: list[Cost]) -> Cost:
    total = Cost(index_bytes=costs[-1].index_bytes)
    total.peak_rss_bytes = max(cost.peak_rss_bytes for cost in costs)
    for name in {field.name for field in fields(Cost)} - _NOT_SUMMED:
        if amounts := [amount for cost in costs if (amount := getattr(cost, name)) is not None]:
            setattr(total, name, round(sum(amounts), 6))
    for stage, seconds in (pair for cost in costs for pair in cost.stages.items()):
        total.stages[stage] = round(total.stages.get(stage, 0) + seconds, 4)
    return total
