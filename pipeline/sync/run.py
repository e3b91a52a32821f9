"""A sync from start to end. `_run_stages` has the stages in order, by their names in the ledger."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from os import PathLike
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple

from ...analyzers.lexicon.store import compile_for
from ...schemas.errors import ConfigError, IndexDamagedError, WriteError
from ...schemas.runs import Problem, Run
from ...schemas.settings import IndexAnalysis, Settings
from ..config.analysis import configured_analysis
from ..config.loading import read_bytes, remember_validation
from ..files.state_folder import EXPIRING_NAME
from ..formats.table import is_document_file
from ..index.engines import erase_local_index, open_store
from ..index.store import NO_FILE, IndexWriter, Store, StoredIndex
from ..index.summary import IndexSummary, count_records
from ..sources.mounts import note_folders
from ..sources.paths import tidy_path
from . import apply, guards, recovery, scan, stat_cache
from .apply import Update
from .jobs import EXTRACTED, TextCache
from .joining import WATCH
from .original_pages import with_original_pages
from .recording import Recording, locked, recorded, unrecorded
from .rewrite import copy_jobs, rewrite
from .runner import JobRunner, Progress
from .scope import Scope, key_prefixes, scope_of

if TYPE_CHECKING:
    from .removals import Removals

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
        with unrecorded(store) as recording:
            _run_stages(settings, options, scope, recording)
    else:
        kind = "rebuild" if options.rebuild else "sync"
        with (
            locked(settings, store, options.wait),
            recorded(settings, store, kind, options.started_by) as recording,
        ):
            recording.run.cause = options.cause
            _run_stages(settings, options, scope, recording)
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
            run.records = sum(_record_counts(index).values())
            with meter.stage("analyze"):
                run.cost.index_bytes = rewrite(settings, index, recording).size_bytes
            run.outcome = "ok"


def _run_stages(
    settings: Settings, options: Options, scope: Scope | None, recording: Recording
) -> None:
    """Fill in the run. Until `publish`, a failure changes nothing that a reader sees."""
    store, run, meter, past = recording
    with meter.stage("check"):
        index, scan_input = _check(settings, options, scope, recording)
        had = _record_counts(index)
        run.records = had.total()

    with meter.stage("scan"):
        if scan_input:
            is_live = not options.local_only
            changes = scan.scan_everything(settings, scan_input, run.cost, run.full, is_live)
            if not is_live and (left := _live_sources_as_stored(settings, index, run.full)):
                # The ledger must not take this for a look at every source.
                run.paths = [f"{each.name}:" for each in changes]
                changes += left
        else:
            assert scope is not None
            run.paths = [f"{name}:{tidy_path(p)}" for name, paths in scope.items() for p in paths]
            # A watcher is also told of editors' temporary files, which are gone by now.
            changes = scan.scan_paths(
                settings, scope, index.files, run.cost, options.cause != WATCH
            )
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
            runner = JobRunner(index, writer, analysis, meter, run.full, limit_s, texts)
            updates = _analyze_and_guard(runner, changes, had, options)
            if writer and (run.full or index.lost_files):
                _copy_kept_records(settings, runner, updates)
            removals = _find_removals(index, updates)
        if writer:
            with meter.stage("commit"):
                is_new = _commit(writer, updates, None if run.full else index, analysis)
            with meter.stage("publish"):
                summary = writer.publish() if is_new else summary
                _pin_first_listings(settings, updates)
    _report(settings, run, updates, options.strict)
    if removals:
        removals.enter(run, store, with_titles=not options.rebuild)
    _note_documents_passed_over(recording, changes)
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
            cached = {u.changes.name: apply.cached_source(u) for u in updates if u.changes.source}
            if (cache := stat_cache.StatCache(summary.identity, cached)) != scan_input.cache:
                stat_cache.save(settings.state, cache)
        if settings.policy:
            note_folders(settings)
        remember_validation(settings.folder)
        compile_for(run.records)
        run.problems = run.problems + store.remove_leftovers(with_parts=True)
        run.problems += _remove_unused_text(settings, recording, updates)
        if run.paths is None and (settings.state / EXPIRING_NAME).exists():
            from ..files.expiring import delete_expired

            delete_expired(settings.state)
    if settings.embedding and not options.local_only:
        from .embedding import embed_missing

        with meter.stage("embed"):
            embed_missing(settings, summary, run)
    if options.rebuild:
        _erase_deleted_text(settings, recording)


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


def _note_documents_passed_over(recording: Recording, changes: list[scan.Changes]) -> None:
    """Say once, to a person, that a source has documents which it does not read."""
    run = recording.run
    for each in changes if run.started_by == "command" and run.paths is None else ():
        told = (notice.source for earlier in recording.past.ended for notice in earlier.notices)
        if (count := each.documents_passed_over) and each.source and each.name not in told:
            message = (
                f"it passes over {count:,} document{'s' * (count > 1)} (PDF, Office, EPUB, HTML, "
                "text or notebook). To include them, set `documents = true` for it in mulu.toml"
            )
            run.notices.append(Problem(each.source.path or "", message, each.name))


def _erase_deleted_text(settings: Settings, recording: Recording) -> None:
    """Remove the copies of deleted text that a new index does not replace."""
    from .embedding import purge_vectors
    from .removals import erase_titles

    store, run, _, past = recording
    erase_titles(store.ledger, past.every_run)
    purge_vectors(settings, run)
    if settings.engine:
        run.problems = run.problems + erase_local_index(settings)


def _check(
    settings: Settings, options: Options, scope: Scope | None, recording: Recording
) -> tuple[StoredIndex, scan.ScanInput | None]:
    """Examine the index, and settle what kind of run this is.

    Also returns the listing of every source, unless the run can keep to its `scope`. One that has
    anything to rebuild or repair cannot.
    """
    store, run, meter, past = recording
    had_index = any(earlier.outcome in recovery.FINISHED for earlier in past.ended)

    def start_from(index: StoredIndex) -> recovery.StartingState:
        # Without the lock, the ledger is read after the index, so that it has the index's run.
        runs = store.ledger.read(has_lock=False) if run.dry_run else past
        return recovery.starting_state(index, runs, store.ledger.name, settings)

    start, scan_input, cause = None, None, run.cause
    if scope is not None:
        start = start_from(store.examine(False, had_index, key_prefixes(scope)))
    if start is None or not start.is_routine:
        trusts_cache = not (options.verify or options.rebuild)
        cache = stat_cache.load(settings.state) if trusts_cache else stat_cache.EMPTY
        with _verifying(store, had_index) as verified:
            scan_input = scan.gather_input(settings, store, cache)
        stored = verified[0] if verified else store.examine(True, had_index, prefixes=[])
        start = start_from(stored if stored.damage else scan_input.stored)
    recovery.classify(run, start, options.rebuild, cause)
    if not start.is_routine:
        meter.save()  # record the damage first, because the repair removes the evidence
    if not run.dry_run and (start.damage or not start.stored.exists):
        store.ledger.repair()
        start = start._replace(restored=start.stored.repair())
    if scan_input and (start.stored.damage or start.stored.refusal):
        # Look again, for what is still damaged and for all that can be kept.
        stored = recovery.with_lost_files_unread(store.examine(True, had_index, salvage=True))
        scan_input = scan_input._replace(stored=stored, maybe_changed=None)
        start = start._replace(
            stored=stored, reason_to_rebuild=recovery.reason_to_rebuild(stored, settings)
        )
        recovery.classify(run, start, options.rebuild, cause)
    return start.stored, scan_input


@contextmanager
def _verifying(store: Store, had_index: bool) -> Iterator[list[StoredIndex]]:
    """Verify the index on another core meanwhile. Unless that fails, the list then has it."""
    verified: list[StoredIndex] = []

    def verify() -> None:
        with suppress(Exception):  # the caller looks again, and then meets the same error
            verified.append(store.examine(True, had_index, prefixes=[]))

    thread = Thread(target=verify)
    thread.start()
    try:
        yield verified
    finally:
        thread.join()


def _record_counts(index: StoredIndex) -> Counter[str]:
    """Count each source's records. The file table is used if the totals cannot be trusted."""
    if index.summary and not index.older:
        return count_records(index.summary.groups)["source"]
    counts: Counter[str] = Counter()
    for name, files in index.files.items():
        counts[name] = sum(len(entry.record_hashes) for entry in files.values())
    return counts


def _live_sources_as_stored(
    settings: Settings, index: StoredIndex, is_full: bool
) -> list[scan.Changes]:
    """Return changes that keep each live source's records, for a run that does not contact it.

    Stale records stay stale. Those that are copied, into a new index or after damage, become so.
    """
    every = []
    for name, source in settings.sources.items():
        if source.path is None:
            files = index.files.get(name, {})
            stale = index.summary.unconfirmed.get(name, []) if index.summary else []
            kept = [f for f in files if is_full or f in stale or (name, f) in index.lost_files]
            every.append(scan.Changes(name, files, source, out_of_reach=kept))
    return every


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


def _find_removals(index: StoredIndex, updates: list[Update]) -> "Removals | None":
    """Look at the records that are about to go, if there are any."""
    for update in updates:
        for file in update.entries.keys() & update.changes.before.keys():
            left = (update.entries[file] or NO_FILE).record_hashes
            if update.changes.before[file].record_hashes.keys() - left.keys():
                from .removals import Removals

                return Removals(index, updates)
    return None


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


def _commit(
    writer: IndexWriter, updates: list[Update], index: StoredIndex | None, analysis: IndexAnalysis
) -> bool:
    """Commit the updates on top of `index`, or of nothing. Returns False if they change nothing."""
    base = index.summary if index else None
    unconfirmed = apply.unconfirmed_files(updates, base.unconfirmed if base else {})
    if not (index and base):
        table = {update.changes.name: update.after for update in updates}
        writer.commit({}, table, analysis, unconfirmed)
        return True
    old, new = {}, {}
    for update in updates:
        name, before = update.changes.name, update.changes.before
        differing = {f: entry for f, entry in update.entries.items() if entry != before.get(f)}
        old[name] = {file: before[file] for file in differing if file in before}
        new[name] = {file: entry for file, entry in differing.items() if entry}
        for file in update.replaced:
            writer.remove(name, file)
    edits = [*old.values(), *new.values(), *(update.replaced for update in updates)]
    for source, file in index.lost_files:
        writer.remove(source, file)
    if not (any(edits) or index.damage) and unconfirmed == base.unconfirmed:
        return False
    writer.commit(old, new, analysis, unconfirmed)
    return True


def _pin_indexed_tools(settings: Settings, index: StoredIndex, changes: list[scan.Changes]) -> None:
    """Approve the tools that were indexed before their source was pinned."""
    if pinned := [each for each in changes if each.source and each.source.is_pinned]:
        from .permissions import trust_indexed_tools

        trust_indexed_tools(settings, index, pinned)


def _pin_first_listings(settings: Settings, updates: list[Update]) -> None:
    """Approve the tools of each pinned server or file that was read for the first time."""
    if pinned := [u for u in updates if u.changes.source and u.changes.source.is_pinned]:
        from .permissions import trust_first_listings

        pinned[0].problems += trust_first_listings(settings, pinned)


def _report(settings: Settings, run: Run, updates: list[Update], strict: bool) -> None:
    """Fill in the run's counts, problems and outcome."""
    apply.count_changes(run, updates)
    problems = []
    for update in updates:
        problems += update.problems + apply.file_problems(update.changes.name, update.after)
    run.problems = problems + _settings_problems(settings, run, updates)
    optional = {name for name, source in settings.sources.items() if source.optional}
    # The guard against mass deletion waits for the owner, whatever the source.
    is_partial = any(
        u.partial and (u.changes.name not in optional or u.is_guarded) for u in updates
    ) or (strict and any(problem.source not in optional for problem in run.problems))
    run.outcome = "partial" if is_partial else "ok"


def _settings_problems(settings: Settings, run: Run, updates: list[Update]) -> list[Problem]:
    """Check the files that only lookups read, since it is a sync's alerts that the owner sees."""
    problems = []
    if run.paths is None and (glossary := settings.analysis.glossary):
        try:
            read_bytes(settings.resolve(glossary))
        except ConfigError as error:
            problems.append(Problem(glossary, str(error)))
    hides = settings.policy or settings.has_excludes
    if settings.has_pins or (hides and run.paths is None):
        from .permissions import permission_problems

        # A dry run has not made the index that the rules will meet.
        problems += permission_problems(settings, with_index=not run.dry_run)
    return problems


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
