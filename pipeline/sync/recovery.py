"""The state that a run starts from, what the run has to repair, and what that cost."""

from collections.abc import Sequence
from itertools import takewhile

from ...schemas.quick_classes import NamedTuple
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
    # The damaged files that the run has put back as they were.
    restored: Sequence[str] = ()

    @property
    def is_routine(self) -> bool:
        """Whether there is nothing to rebuild or repair."""
        return not (self.reason_to_rebuild or self.damage or self.broken_runs)


def starting_state(
    index: StoredIndex, past: PastRuns, ledger_name: str, settings: Settings
) -> StartingState:
    """Put together what the index and the ledger say."""
    damage = all_damage(index, past, ledger_name)
    return StartingState(index, reason_to_rebuild(index, settings), damage, _broken_runs(past))


def _broken_runs(past: PastRuns) -> list[Run]:
    return list(takewhile(lambda run: run.outcome in BROKEN, reversed(past.every_run)))[::-1]


def likely_time_limit(past: PastRuns) -> float | None:
    """Return the seconds that a run may have for its jobs, if the last two or more were killed."""
    killed = [run.cost.stages for run in _broken_runs(past) if run.outcome == "interrupted"]
    seconds = [stages.get("analyze", 0) + stages.get("compact", 0) for stages in killed]
    return max(seconds) if len(seconds) > 1 else None


def all_damage(index: StoredIndex, past: PastRuns, ledger_name: str) -> list[Problem]:
    """List the damage to both. A ledger that was deleted or cut lacks the index's own run."""
    latest = max((run.id for run in past.every_run), default=0)
    if not past.damage and index.summary and index.summary.run > latest:
        message = f"is missing or cut short: it lacks run {index.summary.run}"
        return [*index.damage, Problem(ledger_name, message)]
    return index.damage + past.damage


def with_lost_files_unread(index: StoredIndex) -> StoredIndex:
    """Clear the hash of each lost file, so that the scan has it read again."""
    for source, file in index.lost_files:
        index.files[source][file] = index.files[source][file]._replace(hash="", validators=None)
    return index


def reason_to_rebuild(index: StoredIndex, settings: Settings) -> str | None:
    """Say why every file must be analyzed again, if it must."""
    if index.summary and not index.older:
        if index.summary.analysis.migrated:
            return "the index was migrated without reading its sources"
        return analysis_change(index.summary.analysis, settings)
    if index.damage and not index.summary:
        return "the index is damaged"
    return "the index format changed" if index.exists else "there is no index"


def classify(run: Run, start: StartingState, rebuild: bool, asked_for: str) -> None:
    """Set the run's kind and cause, and what it has to repair. `asked_for` is its usual cause."""
    index, broken = start.stored, start.broken_runs
    run.full = rebuild or start.reason_to_rebuild is not None
    run.kind = "rebuild" if run.full else "sync"
    run.cause = start.reason_to_rebuild or asked_for
    if index.older or not index.exists:
        run.kind = "migration" if index.exists else "build"
    if not start.damage and not broken:
        return
    # A run that was killed after it published lost nothing.
    published = index.summary.run if index.summary else 0
    lost = work_of([failed for failed in broken if failed.id > published])
    damage = [f"{fault.path} {fault.message}" for fault in start.damage]
    run.kind, run.recovery = "recovery", Recovery([failed.id for failed in broken], damage, lost)
    run.recovery.redone = {"index_files": len(start.restored)}
    causes = [
        f"run {r.id} {'failed' if r.outcome == 'failed' else 'was interrupted'}" for r in broken
    ]
    run.cause = "; ".join(causes[-3:] + damage[:3])


def note_kept(run: Run, redone_records: int, resumed: int, lost_records: int) -> None:
    """Enter what a recovery kept, once its files are done."""
    if recovery := run.recovery:
        lost = recovery.lost["files_analyzed"]
        kept = max(run.records - redone_records, 0)
        # New dicts, because the heartbeat may be reading the old ones.
        recovery.kept = {"records": kept, "files_resumed": resumed}
        recovery.lost = recovery.lost | {
            "files_analyzed": max(lost - resumed, 0),
            "records": lost_records,
        }


def note_cost(run: Run) -> None:
    """Enter what a recovery that has ended redid, and sum it all up in plain words."""
    if not (recovery := run.recovery):
        return
    recovery.redone = recovery.redone | work_of([run])
    cost, kept = run.cost, recovery.kept.get("records", run.records)
    words = [f"Kept {kept:,} of {_counted(run.records, 'record')}"]
    if resumed := recovery.kept.get("files_resumed"):
        words[0] += f", with the finished work on {_counted(resumed, 'file')}"
    if restored := recovery.redone.get("index_files"):
        words.append(f"Restored {_counted(restored, 'damaged file')} of the index")
    if lost := recovery.lost.get("records"):
        words.append(f"Lost {_counted(lost, 'record')}")
    analyzed = _counted(cost.files_analyzed, "file") if cost.files_analyzed else "no file"
    words.append(f"Analyzed {analyzed}")
    if tokens := cost.embedding_tokens + cost.embedding_tokens_estimated:
        words.append(f"Embedded text for {_counted(tokens, 'token')}")
    words.append(f"It took {cost.wall_s:.2f} s, and {cost.cpu_s:.2f} s of CPU.")
    recovery.summary = ". ".join(words)


def _counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def work_of(runs: list[Run]) -> dict[str, float]:
    """Add up the work that the runs did."""
    measures = ("files_analyzed", "bytes_read", "wall_s", "cpu_s")
    return {name: round(sum(getattr(run.cost, name) for run in runs), 4) for name in measures}
