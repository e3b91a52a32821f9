"""A sync from start to end. `_run_stages` has the stages in order, by their names in the ledger."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext, suppress
from os import PathLike

from ...analyzers.lexicon.store import compile_for
from ...schemas.errors import IndexDamagedError, WriteError
from ...schemas.quick_classes import NamedTuple
from ...schemas.runs import Problem, Run
from ...schemas.settings import Settings
from ..config.analysis import configured_analysis
from ..files.state_folder import EXPIRING_NAME
from ..formats.table import is_document_file
from ..index.engines import erase_local_index, open_store
from ..index.store import StoredIndex
from ..index.summary import IndexSummary
from ..sources.mounts import note_folders
from ..sources.paths import tidy_path
from . import apply, guards, recovery, report, scan, stat_cache
from .apply import Update
from .check import check_index, record_counts
from .jobs import EXTRACTED, TextCache
from .joining import WATCH
from .original_pages import with_original_pages
from .recording import Recording, locked, recorded, unrecorded
from .rewrite import copy_jobs, rewrite
from .runner import JobRunner, Progress, workers_for
from .scope import Scope, scope_of

_MIGRATION_WAIT_S = 24 * 3600


class Options(NamedTuple):
    """What the caller asks of a run. `Catalog.sync` describes each one."""

    rebuild: bool = False
    dry_run: bool = False
    verify: bool = False
    strict: bool = False
    allow_mass_delete: bool = False
    wait: float = 0.0
    progress: Progress | None = None
    paths: Iterable[str | PathLike[str]] | None = None
    cause: str = "requested"
    started_by: str = "command"
    # Contact no live source and no embedding endpoint. The next ordinary sync does both.
    local_only: bool = False


def synchronize(settings: Settings, options: Options) -> Run:
    """Bring the index up to date, and return the run as the ledger has it."""
    store = open_store(settings)
    scope = None if options.paths is None else scope_of(settings, options.paths)
    if options.dry_run:
        with unrecorded(store) as recording, ExitStack() as stack:
            _run_stages(settings, options, scope, recording, stack)
    else:
        kind = "rebuild" if options.rebuild else "sync"
        with (
            locked(settings, store, options.wait),
            recorded(settings, store, kind, options.started_by) as recording,
            ExitStack() as stack,
        ):
            recording.run.cause = options.cause
            _run_stages(settings, options, scope, recording, stack)
    return recording.run


def migrate(settings: Settings) -> None:
    """Migrate an index of an earlier format, unless another process does so first."""
    store = open_store(settings)
    with locked(settings, store, _MIGRATION_WAIT_S):
        index = store.examine(thorough=True, had_index=True, salvage=True)
        if index.damage:
            raise IndexDamagedError(index.damage[0].path, index.damage[0].message)
        if not index.older:
            return
        with recorded(settings, store, "migration", "lookup") as recording:
            _, run, meter, _ = recording
            run.cause = "the index format changed"
            run.records = sum(record_counts(index).values())
            with meter.stage("analyze"):
                run.cost.index_bytes = rewrite(settings, index, recording).size_bytes
            run.outcome = "ok"


def _run_stages(
    settings: Settings,
    options: Options,
    scope: Scope | None,
    recording: Recording,
    stack: ExitStack,
) -> None:
    """Fill in the run. Until `publish`, a failure changes nothing that a reader sees."""
    store, run, meter, past = recording
    with meter.stage("check"):
        index, scan_input = check_index(
            settings, scope, recording, verify=options.verify, rebuild=options.rebuild
        )
        had = record_counts(index)
        run.records = had.total()
        files = scan_input.file_count if scan_input and run.full else 0
        started = stack.enter_context(workers_for(files, meter))

    with meter.stage("scan"):
        if scan_input:
            changes = _scan_everything(settings, scan_input, index, run, options.local_only)
            scan_input.listings.clear()  # so that the next stages can use its memory
        else:
            assert scope is not None
            changes = _scan_scope(settings, scope, index, run, options.cause)
        run.commits = {each.name: each.commit for each in changes if each.commit}
        _pair_with_originals(changes, index, run)
        if scan_input and not run.dry_run:
            _pin_indexed_tools(settings, index, changes)

    summary = None if run.full else index.summary
    analysis = summary.analysis if summary else configured_analysis(settings)
    with nullcontext() if run.dry_run else index.writer(run.id, run.full) as writer:
        with meter.stage("analyze"):
            limit_s = recovery.likely_time_limit(past)
            texts = TextCache(settings.state / EXTRACTED, not run.dry_run)
            runner = JobRunner(index, writer, analysis, meter, run.full, limit_s, texts, started)
            updates = _analyze_and_guard(runner, changes, had, options)
            if writer and (run.full or index.lost_files):
                _copy_kept_records(settings, runner, updates)
            removals = report.find_removals(index, updates)
        if writer:
            with meter.stage("commit"):
                is_new = apply.commit(writer, updates, None if run.full else index, analysis)
            with meter.stage("publish"):
                summary = writer.publish() if is_new else summary
                _pin_first_listings(settings, updates)
    report.fill_in(settings, run, updates, options.strict)
    if removals:
        removals.enter(run, store, with_titles=not options.rebuild)
    report.note_documents_passed_over(recording, changes)
    lost = sum(update.lost_records for update in updates)
    recovery.note_kept(run, runner.records_analyzed, runner.files_resumed, lost)
    if run.dry_run and settings.embedding:
        from .embedding_reports import estimate

        run.to_embed = estimate(settings, settings.embedding, updates)
    if run.dry_run or not summary:
        return

    # From here on, a failure undoes nothing.
    if summary.needs_compaction and not run.full:
        with meter.stage("compact"):
            summary = _compact(settings, recording) or summary
    run.cost.index_bytes = summary.size_bytes
    with meter.stage("caches"):
        if scan_input:
            _save_stat_cache(settings, summary, updates, scan_input.cache)
        if settings.policy:
            note_folders(settings)
        compile_for(run.records)
        _remove_leftovers(settings, recording, updates)
    if settings.embedding and not options.local_only:
        from .embedding import embed_missing

        with meter.stage("embed"):
            embed_missing(settings, summary, run)
    if options.rebuild:
        _erase_deleted_text(settings, recording)


def _scan_everything(
    settings: Settings, scan_input: scan.ScanInput, index: StoredIndex, run: Run, local_only: bool
) -> list[scan.Changes]:
    changes = scan.scan_everything(settings, scan_input, run.cost, run.full, live=not local_only)
    if local_only and (left := scan.live_sources_as_stored(settings, index, run.full)):
        # The ledger must not take this for a look at every source.
        run.paths = [f"{each.name}:" for each in changes]
        changes += left
    return changes


def _scan_scope(
    settings: Settings, scope: Scope, index: StoredIndex, run: Run, cause: str
) -> list[scan.Changes]:
    run.paths = [f"{name}:{tidy_path(path)}" for name, paths in scope.items() for path in paths]
    # A watcher is also told of editors' temporary files, which are gone by now.
    return scan.scan_paths(settings, scope, index.files, run.cost, report_unknown=cause != WATCH)


def _pair_with_originals(changes: list[scan.Changes], index: StoredIndex, run: Run) -> None:
    """Give Chinese pages their originals, and add the jobs that a changed original calls for."""
    for each in changes:
        if each.source and each.source.kind == "wiki" and not run.dry_run:
            known = {} if run.full else index.files.get(each.name, {})
            if index.lost_files:  # their stored records cannot serve as originals
                known = {f: e for f, e in known.items() if (each.name, f) not in index.lost_files}
            kept = index.summary.unconfirmed.get(each.name, []) if index.summary else []
            returned = {f for f in kept if f in each.before and each.before[f].confirmed}
            returned -= {*each.gone, *each.out_of_reach}
            each.jobs = with_original_pages(each.name, each.jobs, known, each.gone, returned)


def _pin_indexed_tools(settings: Settings, index: StoredIndex, changes: list[scan.Changes]) -> None:
    """Approve the tools that were indexed before their source was pinned."""
    if pinned := [each for each in changes if each.source and each.source.is_pinned]:
        from .permissions import trust_indexed_tools

        trust_indexed_tools(settings, index, pinned)


def _analyze_and_guard(
    runner: JobRunner, changes: list[scan.Changes], had: Counter[str], options: Options
) -> list[Update]:
    """Run the jobs. A file that loses records is written only once the guard has allowed it."""
    results = runner.run([job for each in changes for job in each.jobs], options.progress)
    updates = []
    for each in changes:
        analyzed, verdict = results.get(each.name, {}), guards.Verdict()
        if not options.allow_mass_delete:
            verdict = guards.judge(each, analyzed, had[each.name])
        allowed = guards.shrinking(each, analyzed).keys() - verdict.kept
        again = [job._replace(may_shrink=True) for job in each.jobs if job.file in allowed]
        analyzed |= runner.run(again).get(each.name, {})
        updates.append(apply.settle(each, analyzed, verdict))
    return updates


def _copy_kept_records(settings: Settings, runner: JobRunner, updates: list[Update]) -> None:
    """Write the stored records of each file that was not read and is not in the next state yet."""
    index, kept = runner.index, {}
    for update in updates:
        name = update.changes.name
        kept[name] = [
            f for f in update.kept if runner.from_scratch or (name, f) in index.lost_files
        ]
    copies = runner.run(copy_jobs(settings, index, kept))
    for update in updates:
        apply.note_copies(update, copies.get(update.changes.name, {}))


def _pin_first_listings(settings: Settings, updates: list[Update]) -> None:
    """Approve the tools of each pinned server or file that was read for the first time."""
    if pinned := [u for u in updates if u.changes.source and u.changes.source.is_pinned]:
        from .permissions import trust_first_listings

        pinned[0].problems += trust_first_listings(settings, pinned)


def _compact(settings: Settings, recording: Recording) -> IndexSummary | None:
    """Compact the index. This follows `publish`, so changes never wait for room for a copy."""
    store, run, meter, _ = recording
    meter.save()
    index = store.examine(thorough=True)
    if not index.summary:
        return None  # damage that only a sync of everything looks for, and repairs
    with suppress(OSError, WriteError):
        summary = rewrite(settings, index, recording)
        run.compacted = True
        return summary
    message = "the index is up to date, but a compacted copy could not be written. Make room"
    run.problems = [*run.problems, Problem(settings.state.name, message)]
    return None


def _save_stat_cache(
    settings: Settings, summary: IndexSummary, updates: list[Update], before: stat_cache.StatCache
) -> None:
    sources = {u.changes.name: apply.cached_source(u) for u in updates if u.changes.source}
    if (cache := stat_cache.StatCache(summary.identity, sources)) != before:
        stat_cache.save(settings.state, cache)


def _remove_leftovers(settings: Settings, recording: Recording, updates: list[Update]) -> None:
    """Delete what the state folder no longer needs: drafts, unused texts and expired files."""
    store, run, _, _ = recording
    run.problems = run.problems + store.remove_leftovers(with_parts=True)
    run.problems += _remove_unused_text(settings, recording, updates)
    if run.paths is None and (settings.state / EXPIRING_NAME).exists():
        from ..files.expiring import delete_expired

        delete_expired(settings.state)


def _remove_unused_text(
    settings: Settings, recording: Recording, updates: list[Update]
) -> list[Problem]:
    """Delete the extracted text of documents that are gone, if this run or the last left any."""
    store, run, _, past = recording
    if not (folder := settings.state / EXTRACTED).exists():
        return []
    last = past.every_run[-1] if past.every_run else None
    is_clean = last and last.outcome in recovery.FINISHED and not run.full and not run.recovery
    is_clean = last and is_clean and not any(p.path.endswith(EXTRACTED) for p in last.problems)
    files = (file for update in updates for file in update.entries)
    if is_clean and not run.cost.files_extracted and not any(map(is_document_file, files)):
        return []
    from .extraction import remove_unused

    return remove_unused(settings, folder, store.examine(thorough=False).files)


def _erase_deleted_text(settings: Settings, recording: Recording) -> None:
    """Remove the copies of deleted text that a new index does not replace."""
    from .embedding import purge_vectors
    from .removals import erase_titles

    store, run, _, past = recording
    erase_titles(store.ledger, past.every_run)
    purge_vectors(settings, run)
    if settings.engine:
        run.problems = run.problems + erase_local_index(settings)
