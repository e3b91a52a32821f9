"""What `status`, `check` and `runs` answer. Nothing here writes."""

from datetime import UTC, date, datetime
from typing import Protocol

from ...schemas.changes import CHANGE_KINDS, changes_of
from ...schemas.errors import IndexDamagedError, NotFoundError
from ...schemas.runs import Cost, Problem, Run
from ...schemas.settings import Settings
from ...schemas.status import Check, History, Pending, RecordChange, Status
from ..files.dates import parse_moment
from ..index.engines import open_store
from ..index.store import StoredIndex
from ..index.summary import count_records
from ..sources.paths import tidy_path
from . import guards, scan, stat_cache
from .apply import file_problems
from .permissions import is_about_permissions, permission_problems
from .recording import last_full_scan
from .recovery import BROKEN, FINISHED, all_damage, reason_to_rebuild
from .scope import covers

_SUMMED = (
    *("wall_s", "cpu_s", "bytes_read", "files_analyzed", "requests", "failed_requests"),
    *("embedding_tokens", "embedding_tokens_estimated", "price"),
)


class View(Protocol):
    """What one caller may see of the owner's reports."""

    def has_file(self, source: str, file: str, is_indexed: bool) -> bool:
        """Tell whether a file that awaits a sync counts."""

    def runs(self, runs: list[Run]) -> list[Run]:
        """Cut a whole ledger down."""

    def status(self, status: Status) -> Status:
        """Cut the rest of a status down."""


def check(settings: Settings) -> Check:
    """Verify every stored byte of the index, the ledger and the vector cache."""
    store = open_store(settings)
    index = _readable(store.examine(thorough=True, prefixes=[]))
    faults = all_damage(index, store.ledger.read(has_lock=False), store.ledger.name)
    if settings.embedding:
        from ..models.vector_cache import cache_damage

        faults += cache_damage(settings.state)
    remedy = "Run `mulu sync`, which recovers by itself." if faults else None
    return Check(not faults, index.parts_checked, faults, remedy, permission_problems(settings))


def status(settings: Settings, view: View | None = None) -> Status:
    """Report what is indexed, and what a sync would find. No live source is contacted."""
    store = open_store(settings)
    scan_input = scan.gather_input(settings, store, stat_cache.load(settings.state))
    index = _readable(scan_input.stored)
    if index.damage or not index.summary:
        raise IndexDamagedError(index.damage[0].path, index.damage[0].message)
    pending = Pending(rebuild=reason_to_rebuild(index, settings))
    problems: list[Problem] = []
    # A live source is not scanned, so what the index says of it stands.
    guarded = {name: [f for f in fs if fs[f].kept_by_guard] for name, fs in index.files.items()}
    for changes in scan.scan_everything(settings, scan_input, Cost(), live=False):
        changed, gone = [job.file for job in changes.jobs], changes.gone
        if view:
            changed = [f for f in changed if view.has_file(changes.name, f, f in changes.before)]
            gone = [file for file in gone if view.has_file(changes.name, file, True)]
        new = sum(file not in changes.before for file in changed)
        pending.added += new
        pending.updated += len(changed) - new
        pending.removed += len(gone)
        problems += changes.problems
        guarded[changes.name] = guards.still_kept(changes)
    kept = [(name, file) for name, files in guarded.items() for file in files]
    kept = [(name, file) for name, file in kept if not view or view.has_file(name, file, True)]
    past = store.ledger.read(has_lock=False)
    runs = past.every_run
    problems += past.damage + permission_problems(settings)
    problems += [_guard_problem(settings, name, len(fs)) for name, fs in guarded.items() if fs]
    # Of the guard and the permissions, only what holds now counts.
    problems += [
        problem
        for problem in _standing_problems(runs)
        if not (is_about_permissions(problem, settings) or "--allow-mass-delete" in problem.message)
    ]
    for name, files in index.files.items():
        problems += file_problems(name, files)

    counts = count_records(index.summary.groups)
    records = counts["source"].total()
    runs = view.runs(runs) if view else runs
    last_good = last_full_scan([run for run in runs if run.outcome == "ok"])
    embedded = None
    if settings.embedding and not view:
        from .embedding_reports import count_embedded

        embedded = count_embedded(settings, settings.embedding, records)
    whole = Status(
        records=records,
        by_source=dict(counts["source"]),
        by_kind=dict(counts["kind"]),
        by_lang=dict(counts["lang"]),
        capped_share=round(
            sum(group.capped for group in index.summary.groups) / max(records, 1), 4
        ),
        index_bytes=index.summary.size_bytes,
        pending=pending,
        problems=list(dict.fromkeys(problems)),
        last_run=runs[-1] if runs else None,
        last_good_run=last_good,
        last_good_age_s=_age_s(last_good) if last_good else None,
        last_full_build=next((r for r in reversed(runs) if r.full and r.outcome in FINISHED), None),
        embedded=embedded,
        kept_by_guard=[f"{name}:{tidy_path(f)}" for name, f in kept],
        files_kept_by_guard=len(kept),
    )
    return view.status(whole) if view else whole


def history(
    settings: Settings, number: int | None, since: str | date | None, view: View | None = None
) -> History:
    """Return the runs that started at `since` or later, or one run, and their totals by kind."""
    past = open_store(settings).ledger.read(has_lock=False)
    runs = view.runs(past.every_run) if view else past.every_run
    if since is not None:
        start = parse_moment(since)
        runs = [run for run in runs if datetime.fromisoformat(run.started) >= start]
    changes = None
    if number is not None:
        runs = [_numbered(runs, number)]
        changes = [
            RecordChange(c.kind, c.new or c.old, c.old if c.kind == "moved" else None)
            for c in sorted(changes_of(runs[0]), key=lambda c: CHANGE_KINDS.index(c.kind))
        ]
    kinds = dict.fromkeys(run.kind for run in runs)
    totals = {kind: _totals([run for run in runs if run.kind == kind]) for kind in kinds}
    warnings = [f"{fault.path} {fault.message}. Run `mulu sync`." for fault in past.damage]
    return History(runs, totals, [] if view else warnings, changes)


def _numbered(runs: list[Run], number: int) -> Run:
    for run in runs:
        if run.has_number(number):
            return run
    raise NotFoundError(f"There is no run {number}. `mulu runs` lists them.")


def _readable(index: StoredIndex) -> StoredIndex:
    """Return an index, which may be damaged. Raises if there is none that can be read."""
    if index.refusal and not index.damage:
        raise index.refusal
    return index


def _guard_problem(settings: Settings, name: str, files: int) -> Problem:
    message = f"the guard against mass deletion keeps the records of {files:,} of its files"
    source = settings.sources.get(name)
    return Problem((source and source.path) or name, f"{message}. {guards.WAY_OUT}", name)


def _standing_problems(runs: list[Run]) -> list[Problem]:
    """Return the last full scan's problems, but for those of paths that were synced since."""
    if (last := last_full_scan(runs)) is None:
        return []
    later = [run for run in runs if run.id > last.id and run.outcome in FINISHED]
    synced = {tuple(path.split(":", 1)) for run in later for path in run.paths or ()}
    return [
        problem
        for problem in last.problems
        if not covers([path for source, path in synced if source == problem.source], problem.path)
    ]


def _age_s(run: Run) -> float:
    """Return the seconds since the run started: 0 if the clock has been set back since."""
    age = datetime.now(UTC) - datetime.fromisoformat(run.started)
    return round(max(age.total_seconds(), 0.0), 1)


def _totals(runs: list[Run]) -> dict[str, float]:
    return {
        "runs": sum(run.syncs for run in runs),
        "failed": sum(run.outcome in BROKEN for run in runs),
        "peak_rss_bytes": max(run.cost.peak_rss_bytes for run in runs),
        **{name: round(sum(getattr(run.cost, name) or 0 for run in runs), 6) for name in _SUMMED},
    }
