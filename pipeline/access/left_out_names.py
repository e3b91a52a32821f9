"""Taking the names of excluded and ignored files out of the status and the runs that are served.

The ledger names files that were indexed before the owner left them out. The terminal shows those,
but a server does not, even to a caller from whom nothing else is hidden. Counts stay as they are.
"""

from dataclasses import replace
from functools import cache

from ...schemas.changes import changes_of, keep_removals, path_of
from ...schemas.runs import Problem, RecordChanges, Run
from ...schemas.settings import Settings
from ...schemas.status import History, Status
from ..files.globs import folders_above
from ..sources.local import is_indexable
from ..sources.selection import selections


class LeftOutNames:
    """Removes the names that today's `exclude` and .gitignore files leave out."""

    def __init__(self, settings: Settings) -> None:
        self._selections = selections(settings)
        self._skips = cache(self._is_skipped)

    def from_status(self, status: Status) -> Status:
        """Return a copy of a status without them."""
        return replace(
            status,
            problems=self._problems(status.problems),
            last_run=status.last_run and self._run(status.last_run),
            last_good_run=status.last_good_run and self._run(status.last_good_run),
            last_full_build=status.last_full_build and self._run(status.last_full_build),
        )

    def from_history(self, history: History) -> History:
        """Return a copy of some runs without them."""
        return replace(history, runs=list(map(self._run, history.runs)))

    def _run(self, run: Run) -> Run:
        changes = RecordChanges.of(*(list(filter(self._may_name, i)) for i in run.changes.whole()))
        if run.changes.removals:
            named = (c for c in changes_of(run) if self._may_name(c.old) and self._may_name(c.new))
            keep_removals(changes, named)
        # Any of them may be a folder.
        paths = run.paths and [
            p for p in run.paths if self._may_name(p) and self._may_name(f"{p}/")
        ]
        return replace(
            run,
            changes=changes,
            problems=self._problems(run.problems),
            new_problems=self._problems(run.new_problems),
            paths=paths,
        )

    def _problems(self, problems: list[Problem]) -> list[Problem]:
        """Keep all but those of left-out files. That of a whole source always stays."""
        return [
            problem
            for problem in problems
            if not (is_indexable(problem.path) and self._leaves_out(problem.source, problem.path))
        ]

    def _may_name(self, id: str) -> bool:
        return not self._leaves_out(id.partition(":")[0], path_of(id))

    def _leaves_out(self, source: str | None, path: str) -> bool:
        parts = [*folders_above(path), path] if path and source in self._selections else []
        return any(self._skips(source, part) for part in parts)

    def _is_skipped(self, source: str, path: str) -> bool:
        try:
            return self._selections[source].skips(path)
        except OSError:  # its .gitignore cannot be read, which the sync reports
            return False
