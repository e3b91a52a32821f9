"""`status`, `runs` and the revision, cut down to what one caller may see.

A path or an id is kept only if it is that of a record which the caller can see now. A figure that
counts hidden records too, such as the index's size or the files that a run read, is zero.
"""

from dataclasses import replace

from ...schemas.query import EVERYTHING
from ...schemas.record import record_id
from ...schemas.runs import Cost, Problem, RecordChanges, Recovery, Run
from ...schemas.status import Status
from ..access.nodes import matches
from ..index.summary import count_records
from ..sources.local import is_indexable
from ..sources.paths import tidy_path
from .searcher import Searcher

_FOR_THE_OWNER = "Only the owner can see the cause."


def visible_revision(searcher: Searcher) -> int:
    """Return a number that changes with the records that the caller may see, and with no others."""
    if searcher.visible is EVERYTHING:
        return searcher.reader.summary.run
    return searcher.index.visibility.listing(searcher.visible).checksum


class CallerView:
    """Cuts the owner's reports down for a caller from whom something may be hidden."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher, visibility = searcher, searcher.index.visibility
        self._seen = visibility.listing(searcher.visible)
        # Unlike `visible`, it still lets a file through that has gone.
        self._allowed = visibility.allowed(searcher.settings, searcher.access, "discover")

    @classmethod
    def of(cls, searcher: Searcher) -> "CallerView | None":
        """Return the view of the searcher's caller, or None if they see everything."""
        return None if searcher.visible is EVERYTHING else cls(searcher)

    def has_file(self, source: str, file: str, is_indexed: bool) -> bool:
        """Tell whether a change to a file is a change to what the caller sees."""
        id = record_id(source, path := tidy_path(file))
        if is_indexed:
            return id in self._searcher.index.visibility.listing(self._allowed).files
        # What a new file of cards or tools holds is not known before it is read.
        is_page = self._searcher.settings.sources[source].kind == "wiki"
        return is_page and matches(self._allowed, source, "page", path, id)

    def status(self, status: Status) -> Status:
        """Cut down the counts and problems of a status whose runs and files this view chose."""
        totals = self._searcher.reader.totals(self._searcher.visible)
        groups = [group for group in totals if group.records]
        counts = count_records(groups)
        records = counts["source"].total()
        return Status(
            records=records,
            by_source=dict(counts["source"]),
            by_kind=dict(counts["kind"]),
            by_lang=dict(counts["lang"]),
            capped_share=round(sum(group.capped for group in groups) / max(records, 1), 4),
            index_bytes=0,
            pending=replace(status.pending, rebuild=status.pending.rebuild and _FOR_THE_OWNER),
            problems=self._problems(status.problems),
            last_run=status.last_run,
            last_good_run=status.last_good_run,
            last_good_age_s=status.last_good_age_s,
            last_full_build=status.last_full_build,
            files_kept_by_guard=status.files_kept_by_guard,
        )

    def runs(self, runs: list[Run]) -> list[Run]:
        """Cut a whole ledger down, leaving out the syncs of hidden files alone.

        The runs are numbered afresh, since a gap would tell of those.
        """
        shown: list[Run] = []
        present = set(self._seen.ids)
        for run in reversed(runs):
            cut = self._run(run, present)
            present.difference_update(cut.changes.whole()[0])
            if run.paths is None or run.kind != "sync" or cut.paths or cut.added or cut.updated:
                shown.append(cut)
        numbers = {run.id: number for number, run in enumerate(reversed(shown), 1)}
        for run in shown:
            run.id = numbers[run.id]
            if run.recovery:
                repaired = run.recovery.repairs_runs
                run.recovery = Recovery([numbers[id] for id in repaired if id in numbers])
        return shown[::-1]

    def _run(self, run: Run, present: set[str]) -> Run:
        """Cut a run down. `present` has the visible records that no later run added."""
        added, updated, removed = (
            # An older release kept only the first ids, and a count of those would mislead.
            [id for id in ids if id in self._seen.ids] if len(ids) >= count or run.syncs > 1 else []
            for ids, count in zip(
                run.changes.whole(), (run.added, run.updated, run.removed), strict=True
            )
        )
        if run.kind == "build" and run.added:
            added = sorted(present.union(added))
        new = set(added)  # a watcher's entry may also list them as updated
        updated = [id for id in updated if id not in new]
        is_partial_elsewhere = (
            run.outcome == "partial"
            and bool(run.problems)
            and all(map(self._is_of_hidden_file, run.problems))
        )
        return Run(
            id=run.id,
            started=run.started,
            kind=run.kind,
            cause=run.cause,
            started_by=run.started_by,
            outcome="ok" if is_partial_elsewhere else run.outcome,
            full=run.full,
            records=len(present),
            added=len(added),
            updated=len(updated),
            removed=len(removed),
            problems=self._problems(run.problems),
            new_problems=self._problems(run.new_problems),
            error=run.error and _FOR_THE_OWNER,
            recovery=run.recovery,
            cost=Cost(wall_s=run.cost.wall_s, cpu_s=run.cost.cpu_s),
            changes=RecordChanges.of(added, updated, removed),
            paths=run.paths and [path for path in run.paths if path in self._seen.files],
        )

    def _problems(self, problems: list[Problem]) -> list[Problem]:
        """Keep those of visible pages. That of a file of cards or tools may name hidden ones."""
        return [p for p in problems if record_id(p.source or "", p.path) in self._seen.ids]

    def _is_of_hidden_file(self, problem: Problem) -> bool:
        """Tell whether a problem is that of a file or a source that the caller sees nothing of."""
        if problem.source is None:
            return False
        if is_indexable(problem.path):
            return record_id(problem.source, problem.path) not in self._seen.files
        return problem.source not in self._seen.sources
