"""`status` and `runs`, cut down to what one caller may see.

A path or an id is kept only if it is that of a record which the caller can see now. A figure that
counts hidden records too, such as the index's size or the files that a run read, is zero.
"""

from collections.abc import Iterable
from dataclasses import asdict

from ...schemas import fields
from ...schemas.query import EVERYTHING, OneOf
from ...schemas.record import record_id
from ...schemas.runs import Cost, Problem, RecordChanges, Recovery, Run
from ...schemas.status import History, Pending, Status
from ..index.engine import Search
from ..index.facts import count_records
from .searcher import Searcher

_FOR_THE_OWNER = "Only the owner can see the cause."
_UNCOUNTED_TOTALS = ("runs", "failed", "wall_s", "cpu_s")


def visible_status(status: Status, searcher: Searcher) -> Status:
    """Return the status as the searcher's caller may see it."""
    if searcher.visible is EVERYTHING:
        return status
    groups = [group for group in searcher.reader.totals(searcher.visible) if group.records]
    counts = count_records(groups)
    records = counts["source"].total()
    runs = [status.last_run, status.last_good_run, status.last_full_build]
    seen = _visible_ids(searcher, filter(None, runs), status.problems)
    last, last_good, last_full = (run and _visible_run(run, seen) for run in runs)
    return Status(
        records=records,
        by_source=dict(counts["source"]),
        by_kind=dict(counts["kind"]),
        by_lang=dict(counts["lang"]),
        capped_share=round(sum(group.capped for group in groups) / max(records, 1), 4),
        index_bytes=0,
        pending=Pending(),
        problems=_visible_problems(status.problems, seen),
        last_run=last,
        last_good_run=last_good,
        last_good_age_s=status.last_good_age_s,
        last_full_build=last_full,
    )


def visible_history(history: History, searcher: Searcher) -> History:
    """Return the runs as the searcher's caller may see them."""
    if searcher.visible is EVERYTHING:
        return history
    seen = _visible_ids(searcher, history.runs, [])
    totals = {
        kind: {key: value if key in _UNCOUNTED_TOTALS else 0 for key, value in total.items()}
        for kind, total in history.totals.items()
    }
    return History([_visible_run(run, seen) for run in history.runs], totals, [])


def _visible_ids(searcher: Searcher, runs: Iterable[Run], problems: list[Problem]) -> set[str]:
    """Return those ids that the runs and the problems name and the caller can see."""
    named = set(map(_page_id, problems))
    for run in runs:
        named.update(*asdict(run.changes).values(), map(_page_id, run.problems), run.paths or ())
    search = Search(OneOf(fields.ID, tuple(named)), len(named), searcher.visible)
    return {record.id for record in searcher.reader.search([search])[0]} if named else set()


def _page_id(problem: Problem) -> str:
    """Return the id that a problem's file would have as a page.

    No card or tool has such an id, so a problem of their file, which may name others, is hidden.
    """
    return record_id(problem.source or "", problem.path)


def _visible_problems(problems: list[Problem], seen: set[str]) -> list[Problem]:
    return [problem for problem in problems if _page_id(problem) in seen]


def _visible_run(run: Run, seen: set[str]) -> Run:
    changes = {
        change: [id for id in ids if id in seen] for change, ids in asdict(run.changes).items()
    }
    return Run(
        id=run.id,
        started=run.started,
        kind=run.kind,
        cause=run.cause,
        started_by=run.started_by,
        outcome=run.outcome,
        full=run.full,
        compacted=run.compacted,
        added=len(changes["added"]),
        updated=len(changes["updated"]),
        removed=len(changes["removed"]),
        problems=_visible_problems(run.problems, seen),
        new_problems=_visible_problems(run.new_problems, seen),
        error=run.error and _FOR_THE_OWNER,
        recovery=run.recovery and Recovery(run.recovery.repairs_runs),
        cost=Cost(wall_s=run.cost.wall_s, cpu_s=run.cost.cpu_s),
        changes=RecordChanges(**changes),
        paths=run.paths and [path for path in run.paths if path in seen],
    )
