"""The check stage: the state that a run starts from, and what the run has to repair."""

from itertools import takewhile
from typing import NamedTuple

from ...schemas.runs import Problem, Recovery, Run
from ...schemas.settings import Settings
from ..config.analysis import analysis_change
from ..index.store import PastRuns, StoredIndex

FINISHED = ("ok", "partial")
BROKEN = ("failed", "interrupted")


class StartingState(NamedTuple):
    """The stored index, and all that keeps a run from simply adding to it."""

    stored: StoredIndex
    reason_to_rebuild: str | None
    damage: list[Problem]
    # The runs that failed or were killed since the last one that finished.
    broken_runs: list[Run]

    @property
    def is_routine(self) -> bool:
        """Whether there is nothing to rebuild or repair."""
        return not (self.reason_to_rebuild or self.damage or self.broken_runs)


def starting_state(
    index: StoredIndex, past: PastRuns, ledger_name: str, settings: Settings
) -> StartingState:
    """Put together what the index and the ledger say."""
    broken = list(takewhile(lambda run: run.outcome in BROKEN, reversed(past.every_run)))[::-1]
    damage = all_damage(index, past, ledger_name)
    return StartingState(index, reason_to_rebuild(index, settings), damage, broken)


def all_damage(index: StoredIndex, past: PastRuns, ledger_name: str) -> list[Problem]:
    """List the damage to both. A ledger that was deleted or cut lacks the index's own run."""
    latest = max((run.id for run in past.every_run), default=0)
    if not past.damage and index.facts and index.facts.run > latest:
        message = f"is missing or cut short: it lacks run {index.facts.run}"
        return [*index.damage, Problem(ledger_name, message)]
    return index.damage + past.damage


def reason_to_rebuild(index: StoredIndex, settings: Settings) -> str | None:
    """Say why every file must be analyzed again, if it must."""
    if index.facts and not index.older:
        if index.facts.analysis.migrated:
            return "the index was migrated without reading its sources"
        return analysis_change(index.facts.analysis, settings)
    if index.damage and not index.facts:
        return "the index is damaged"
    return "the index format changed" if index.exists else "there is no index"


def classify(run: Run, start: StartingState, rebuild: bool) -> None:
    """Set the run's kind and cause, and what it has to repair."""
    index, broken = start.stored, start.broken_runs
    run.full = rebuild or start.reason_to_rebuild is not None
    run.kind = "rebuild" if run.full else "sync"
    run.cause = start.reason_to_rebuild or run.cause
    if index.older or not index.exists:
        run.kind = "migration" if index.exists else "build"
    if not start.damage and not broken:
        return
    # A run that was killed after it published lost nothing.
    published = index.facts.run if index.facts else 0
    lost = work_of([failed for failed in broken if failed.id > published])
    damage = [f"{fault.path} {fault.message}" for fault in start.damage]
    run.kind, run.recovery = "recovery", Recovery([failed.id for failed in broken], damage, lost)
    causes = [
        f"run {r.id} {'failed' if r.outcome == 'failed' else 'was interrupted'}" for r in broken
    ]
    run.cause = "; ".join(causes[-3:] + damage[:3])


def work_of(runs: list[Run]) -> dict[str, float]:
    """Add up the work that the runs did."""
    measures = ("files_analyzed", "bytes_read", "wall_s", "cpu_s")
    return {name: round(sum(getattr(run.cost, name) for run in runs), 4) for name in measures}
