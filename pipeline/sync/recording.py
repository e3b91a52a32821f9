"""What surrounds every run: the writer's lock, and the run's entry in the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from ...schemas.errors import MuluError, WriteError
from ...schemas.quick_classes import NamedTuple
from ...schemas.runs import Problem, Run
from ...schemas.settings import Settings
from ..index.store import PastRuns, Store
from .joining import joinable, joined
from .meter import Meter
from .recovery import FINISHED, note_cost


class Recording(NamedTuple):
    """A run under way, and the runs before it."""

    store: Store
    run: Run
    meter: Meter
    past: PastRuns


@contextmanager
def locked(settings: Settings, store: Store, wait_s: float) -> Iterator[None]:
    """Hold the writer's lock, and turn the system's errors into WriteError."""
    try:
        with store.lock(wait_s):
            yield
    except OSError as error:
        raise WriteError(_describe_failure(settings, error)) from None


@contextmanager
def recorded(settings: Settings, store: Store, kind: str, started_by: str) -> Iterator[Recording]:
    """Start a run, and put it in the ledger however it ends. The caller holds the lock."""
    store.remove_leftovers()  # first, because they may be what fills the disk
    ledger, past = store.ledger, store.ledger.read(has_lock=True)
    if past.unfinished:
        ledger.append(past.unfinished, past.ended[-1] if past.ended else None)
    previous = past.every_run[-1] if past.every_run else None
    recording = _start(store, past, kind)
    _, run, meter, _ = recording
    run.started_by = started_by
    try:
        ledger.note_start(run)
        with meter.heartbeat(lambda: ledger.note_progress(run)):
            yield recording
    except BaseException as error:
        run.outcome = "failed" if isinstance(error, Exception) else "interrupted"
        run.error = _describe_failure(settings, error)
        meter.update()
        with suppress(OSError):
            store.remove_leftovers()
        with suppress(OSError):
            ledger.append(run, previous)
        raise
    _finish(recording)
    try:
        if earlier := joinable(past.every_run, run):
            ledger.replace_last(len(earlier), joined([*earlier, run]))
        else:
            ledger.append(run, previous)
    except OSError as error:
        raise WriteError(
            f"The index is up to date, but {settings.state / ledger.name} cannot be written "
            f"({error.strerror}). Check free space and permissions, then run `mulu sync` again."
        ) from None


@contextmanager
def unrecorded(store: Store) -> Iterator[Recording]:
    """Start a dry run, which needs no lock and leaves no trace."""
    recording = _start(store, store.ledger.read(has_lock=False), "sync")
    recording.run.dry_run = True
    yield recording
    recording.meter.update()
    _finish(recording)


def last_full_scan(runs: list[Run]) -> Run | None:
    """Return the last finished run that looked at every source."""
    scans = (r for r in reversed(runs) if r.outcome in FINISHED and r.paths is None)
    return next((run for run in scans if run.full or run.kind != "migration"), None)


def _start(store: Store, past: PastRuns, kind: str) -> Recording:
    # Numbers go on from the index's if the ledger is lost, so that none is used twice.
    published = store.last_run_id()
    number = max([published, *(run.id for run in past.every_run)]) + 1
    started = datetime.now(UTC).isoformat(timespec="seconds")
    run = Run(number, started, kind if published else "build")
    return Recording(store, run, Meter(run.cost), past)


def _finish(recording: Recording) -> None:
    run, earlier = recording.run, recording.past.every_run
    if run.started_by == "command":
        # What a server or a watcher found may have been printed where nobody reads it.
        earlier = [other for other in earlier if other.started_by == "command"]
    last = last_full_scan(earlier)
    known: set[Problem] = set(last.problems if last else ())
    run.new_problems = [problem for problem in run.problems if problem not in known]
    if not run.dry_run:
        note_cost(run)


def _describe_failure(settings: Settings, error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "It was stopped by Ctrl-C or SIGTERM."
    if isinstance(error, OSError):
        return (
            f"{error.filename or settings.state} cannot be written ({error.strerror or error}). "
            "The last good index is untouched. Check free space and permissions, then run "
            "`mulu sync` again."
        )
    return str(error) if isinstance(error, MuluError) else repr(error)
